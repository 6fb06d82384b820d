#pragma once

#include <mutex>

#include "graph.hpp"

namespace epiloom {

/// Passes messages to the observer one at a time, and keeps the warnings.
class Reporter {
 public:
  explicit Reporter(Observer* observer) : observer_(observer != nullptr ? observer : &nobody_) {}

  void note(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    observer_->note(message);
  }
  void warn(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    warnings_.push_back(message);
    observer_->warn(message);
  }
  void progress(const JobStatus& status) {
    const std::scoped_lock lock(mutex_);
    observer_->progress(status);
  }

  JobStatus status(const Graph& graph) const {
    JobStatus status;
    for (const StageNode& stage : graph.stages) {
      if (!stage.is_listed) continue;
      StageStatus& copy = status.stages.emplace_back(stage.status);
      copy.peak_host_bytes = stage.meter->peak_bytes(Memory::host);
      copy.peak_device_bytes = stage.meter->peak_bytes(Memory::device);
    }
    const std::scoped_lock lock(mutex_);
    status.warnings = warnings_;
    return status;
  }

 private:
  Observer nobody_;
  Observer* observer_;
  mutable std::mutex mutex_;
  std::vector<std::string> warnings_;
};

}  // namespace epiloom
