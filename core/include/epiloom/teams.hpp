#pragma once

#include <numeric>
#include <type_traits>

#include "epiloom/launch.hpp"

namespace epiloom {

/// The threads that work on one task together: a warp on the GPU, and one thread on the CPU.
struct Team {
#ifdef __CUDA_ARCH__
  static constexpr int kSize = 32;

  /// All threads call it, and all get the same result.
  template <class Number>
  __device__ static Number sum(Number value) {
    for (int distance = kSize / 2; distance > 0; distance /= 2)
      value += __shfl_xor_sync(~0U, value, distance);
    return value;
  }
  __device__ static unsigned least(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(~0U, value);
#else
    for (int distance = kSize / 2; distance > 0; distance /= 2)
      value = min(value, __shfl_xor_sync(~0U, value, distance));
    return value;
#endif
  }
  /// A bit for each thread that passes true.
  __device__ static unsigned vote(bool yes) { return __ballot_sync(~0U, yes); }
  __device__ static void share_writes() { __syncwarp(); }
#else
  static constexpr int kSize = 1;

  template <class Number>
  static Number sum(Number value) {
    return value;
  }
  static unsigned least(unsigned value) { return value; }
  static unsigned vote(bool yes) { return yes ? 1 : 0; }
  static void share_writes() {}
#endif
};

/// What each thread of a kernel may return, to be added up in a fixed order.
struct Sums {
  double first = 0;
  double second = 0;

  EPILOOM_HD Sums operator+(const Sums& other) const {
    return {first + other.first, second + other.second};
  }
};

/// Where the blocks of a CUDA kernel leave their sums. It serves any launches on one stream.
class SumScratch {
 public:
  static constexpr int kMaxBlocks = 4096;

  explicit SumScratch(const Stream& stream)
      : sums_(stream, {kMaxBlocks}),
        blocks_done_(Array<unsigned>::copy_of(stream, std::array{0U})) {}

  struct View {
    Sums* sums = nullptr;
    unsigned* blocks_done = nullptr;
  };
  View view() const { return {sums_.writable().data, blocks_done_.writable().data}; }

 private:
  Array<Sums> sums_;
  Array<unsigned> blocks_done_;
};

template <class Kernel>
concept Summing = requires(const Kernel& kernel) {
  kernel.finish(Sums());
};

/// Defined in teams.cuh. A `.cu` file instantiates it with `EPILOOM_CUDA_TEAM_KERNEL`.
template <class Kernel>
void launch_teams_on_cuda(const Stream& stream, int tasks, const Kernel& kernel,
                          SumScratch::View scratch);

namespace detail {

template <class Kernel>
EPILOOM_FOR_EACH_CPU Sums run_tasks(const Kernel& shared_kernel, int begin, int end) noexcept {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const Kernel kernel = shared_kernel;  // No store can alias a local.
  Sums sums;
  for (int task = begin; task < end; ++task) {
    if constexpr (Summing<Kernel>) {
      sums = sums + kernel(0, task);
    } else {
      kernel(0, task);
    }
  }
  return sums;
}

}  // namespace detail

/// Calls `kernel(thread, task)` on each thread of a team for each task. A kernel that has
/// `finish(Sums)` returns `Sums` and needs `scratch`; one thread hands it their total at the end.
template <class Kernel>
void launch_teams(const Stream& stream, int tasks, const Kernel& kernel,
                  [[maybe_unused]] SumScratch::View scratch = {}) {
  stream.device().throw_if_interrupted();
#ifdef EPILOOM_WITH_CUDA
  if (stream.backend() == Backend::cuda)
    return launch_teams_on_cuda(stream, tasks, kernel, scratch);
#endif
  constexpr int kMaxParts = 1024;
  const int per_part = max(divide_up(tasks, kMaxParts), 4);
  std::vector<Sums> sums(divide_up(tasks, per_part));
  stream.device().parallel_for(static_cast<int>(sums.size()), [&](int part) {
    sums[part] = detail::run_tasks(kernel, part * per_part, min(tasks, (part + 1) * per_part));
  });
  if constexpr (Summing<Kernel>) kernel.finish(std::accumulate(sums.begin(), sums.end(), Sums()));
}

}  // namespace epiloom
