#pragma once

#include "epiloom/pipeline.hpp"

namespace epiloom::benchmarking {

/// By the id of their stage.
using Outputs = std::map<std::string, Ports>;

/// Stages that ran once, with all their results in host memory for later jobs. They write no file.
class HeldStages {
 public:
  HeldStages(const Registry& registry, Device device, Observer& observer)
      : registry_(registry), device_(std::move(device)), observer_(observer) {}

  /// Runs those of the stages that are not held yet with the same options and inputs.
  Outputs hold(const Pipeline& part);
  /// Begins an empty job with the results, so that its stages can take the held outputs.
  void replay(Job& job) const;
  /// By the index of their item.
  const std::vector<Record>& results() const { return results_; }

 private:
  struct Entry {
    std::unique_ptr<Stage> stage;
    Ports outputs;
  };

  const Registry& registry_;
  Device device_;
  Observer& observer_;
  std::map<std::string, Entry> entries_;  ///< By a hash of the stage and of all before it.
  std::vector<Record> results_;
};

}  // namespace epiloom::benchmarking
