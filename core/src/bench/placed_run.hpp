#pragma once

#include "epiloom/job.hpp"
#include "epiloom/stage.hpp"

namespace epiloom::benchmarking {

/// Where a stage finds its inputs and leaves its results.
enum class DataPlace : std::uint8_t { device, pinned, pageable };
inline const std::vector<std::string> kDataPlaceNames{"device", "pinned", "pageable"};

/// Times a stage as a program would that calls it in a loop: its items run one after another on
/// this thread and one stream. The clock covers their work, the transfers that the placement calls
/// for, and the wait for the stream.
class PlacedRun {
 public:
  /// `inputs` are the earlier stages' results in host memory, by the index of their item.
  PlacedRun(const Stream& stream, DataPlace placement, std::vector<Record> inputs)
      : stream_(stream), placement_(placement), inputs_(std::move(inputs)) {}

  JobStatus run(const Stage& stage, const Ports& ports);

 private:
  class Pass;

  /// Host memory that serves the same buffer of the same item in each run. It starts as a copy.
  const Buffer& host_buffer(int item, std::size_t index, const Buffer& like);

  Stream stream_;
  DataPlace placement_;
  std::vector<Record> inputs_;
  std::map<std::pair<int, std::size_t>, Buffer> host_buffers_;
};

}  // namespace epiloom::benchmarking
