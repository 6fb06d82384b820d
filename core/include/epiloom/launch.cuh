#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "epiloom/launch.hpp"

namespace epiloom {

inline void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so the next launch must not report it again.
  throw std::runtime_error(std::string(action) + ": " + cudaGetErrorString(status));
}

/// How a kernel's threads tile its grid. Specialise it before `EPILOOM_CUDA_KERNEL`.
template <class Kernel>
struct CudaBlock {
  static constexpr int kWidth = 32;
  static constexpr int kHeight = 8;
  static constexpr int kMinPerMultiprocessor = 1;
};

template <class Kernel, class Block = CudaBlock<Kernel>>
__global__ void __launch_bounds__(Block::kWidth* Block::kHeight, Block::kMinPerMultiprocessor)
    run_kernel(const __grid_constant__ Kernel kernel, int width, int height) {
  const int x = static_cast<int>(blockIdx.x * Block::kWidth + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y * Block::kHeight + threadIdx.y);
  if (x < width && y < height) kernel(x, y);
}

template <class Kernel>
void launch_on_cuda(const Stream& stream, Shape grid, const Kernel& kernel) {
  using Block = CudaBlock<Kernel>;
  const dim3 blocks(divide_up(grid.width, Block::kWidth), divide_up(grid.height, Block::kHeight));
  run_kernel<<<blocks, dim3(Block::kWidth, Block::kHeight), 0, stream.cuda_stream()>>>(
      kernel, grid.width, grid.height);
  check_cuda(cudaGetLastError(), "launching a CUDA kernel");
}

}  // namespace epiloom

/// Compiles `launch` of this kernel for CUDA. Use it at global scope.
#define EPILOOM_CUDA_KERNEL(Kernel) \
  template void epiloom::launch_on_cuda(const epiloom::Stream&, epiloom::Shape, const Kernel&)
