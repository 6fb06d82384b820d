#pragma once

#include <chrono>
#include <condition_variable>
#include <set>

#include "reporter.hpp"
#include "result_cache.hpp"

namespace epiloom {

/// Runs the items marked `to_run` on a thread for each core, each with a stream of its own, so
/// decoding, transfers, kernels and writing overlap.
class Scheduler {
 public:
  Scheduler(Graph& graph, const Device& device, Journal& journal, Reporter& reporter,
            std::size_t host_limit_bytes);

  /// After a failure it finishes the items in flight, then throws. With `traces` it leaves the
  /// spans in the stages' status.
  void run(bool traces);

 private:
  using Clock = std::chrono::steady_clock;
  class RunningTask;

  struct Load {
    double effort = 0;
    double effort_done = 0;
    double item_seconds = 0;  ///< Summed over its finished items.
    int running = 0;
    Clock::time_point busy_since;
  };

  /// With the index of its item.
  using ItemSpan = std::pair<int, Span>;

  /// `spans` may be null.
  void work(int worker, std::vector<ItemSpan>* spans);
  void keep_spans(std::vector<std::vector<ItemSpan>>& by_worker);
  void execute(int index, Stream& host_stream, Stream& device_stream);

  // These need `mutex_`.
  void make_ready(int index);
  std::optional<int> take_next();
  void finish(int index, Clock::time_point started, const Metrics& metrics,
              const std::vector<CostSample>& costs);
  std::optional<double> seconds_left() const;

  bool is_on_gpu(const Item& item) const {
    return graph_.stages[item.stage].status.backend == Backend::cuda;
  }

  Graph& graph_;
  Device device_;
  Journal& journal_;
  Reporter& reporter_;
  ResultCache cache_;
  Clock::time_point start_ = Clock::now();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::vector<int>> consumers_;
  std::vector<int> unmet_needs_;
  /// For the CPU and the GPU, best first. The last number is the item.
  std::array<std::set<std::tuple<int, int, int>>, 2> ready_;
  std::vector<Load> loads_;
  int unfinished_ = 0;
  int running_ = 0;
  int running_on_gpu_ = 0;
  std::exception_ptr failure_;
};

}  // namespace epiloom
