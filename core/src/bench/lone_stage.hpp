#pragma once

#include <array>
#include <mutex>

#include "held_stages.hpp"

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

/// Runs one stage of a pipeline again and again on held results. It writes no file and reuses
/// nothing else.
class LoneStage {
 public:
  LoneStage(std::string id, const HeldStages& held) : id_(std::move(id)), held_(held) {}

  /// Runs every work item of `stage`.
  JobStatus run(const Stage& stage, const Ports& inputs, const Device& device);

 private:
  std::string id_;
  const HeldStages& held_;
  WarmStreams streams_;
};

}  // namespace epiloom::benchmarking
