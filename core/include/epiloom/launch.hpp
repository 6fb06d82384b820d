#pragma once

#include "epiloom/image.hpp"

/// Compiles a function for each instruction set, with all that it calls inlined; the loader picks
/// one.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__) && \
    !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define EPILOOM_FOR_EACH_CPU \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define EPILOOM_FOR_EACH_CPU
#endif

namespace epiloom {

/// Defined in launch.cuh. A `.cu` file instantiates it with `EPILOOM_CUDA_KERNEL`.
template <class Kernel>
void launch_on_cuda(const Stream& stream, Shape grid, const Kernel& kernel);

namespace detail {

template <class Kernel>
EPILOOM_FOR_EACH_CPU void run_row(const Kernel& shared_kernel, int width, int y) noexcept {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const Kernel kernel = shared_kernel;  // No store can alias a local.
  for (int x = 0; x < width; ++x) kernel(x, y);
}

}  // namespace detail

/// Calls `kernel(x, y)` for each cell of `grid`, in no set order, on the stream's back end.
/// `Kernel` is a plain struct of views and values with an `EPILOOM_HD` call operator.
template <class Kernel>
void launch(const Stream& stream, Shape grid, const Kernel& kernel) {
  stream.device().throw_if_interrupted();
  if (grid.count() == 0) return;
#ifdef EPILOOM_WITH_CUDA
  if (stream.backend() == Backend::cuda) return launch_on_cuda(stream, grid, kernel);
#endif
  stream.device().parallel_for(grid.height, [&](int y) { detail::run_row(kernel, grid.width, y); });
}

}  // namespace epiloom
