#pragma once

#include <array>
#include <mutex>

#include "epiloom/pipeline.hpp"

namespace epiloom::benchmarking {

/// Streams that outlive jobs, so that what a stream sets up on first use is not timed again.
class WarmStreams {
 public:
  /// The stream comes back when the last copy of the pointer goes.
  std::shared_ptr<Stream> borrow(const Device& device, Backend backend);

 private:
  std::mutex mutex_;
  std::array<std::vector<Stream>, 2> idle_;
};

/// Runs one stage of a pipeline again and again on inputs that are computed once and kept in host
/// memory. It writes no file and reuses nothing else.
class LoneStage {
 public:
  /// Runs the stages that `id` depends on.
  LoneStage(const Pipeline& pipeline, const std::string& id, const Registry& registry,
            const Device& device, Observer& observer);

  /// Runs every work item of `stage`, which must have the interface of the pipeline's own.
  JobStatus run(const Stage& stage, const Device& device, Backend backend);

  const Ports& inputs() const { return inputs_; }
  const std::vector<Record>& results() const { return results_; }

 private:
  std::string id_;
  std::vector<std::unique_ptr<Stage>> upstream_;
  Ports inputs_;
  std::vector<Record> results_;  ///< By the index of their item.
  WarmStreams streams_;
};

}  // namespace epiloom::benchmarking
