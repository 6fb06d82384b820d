#pragma once

#include "epiloom/launch.cuh"
#include "epiloom/teams.hpp"

namespace epiloom {
namespace detail {

inline constexpr int kWarpSize = 32;

/// The result is in the block's first thread.
template <int kTeams>
__device__ Sums sum_over_block(const Sums& part) {
  __shared__ double of_teams[kTeams][2];
  Sums total;
#ifdef __CUDA_ARCH__
  total = {Team::sum(part.first), Team::sum(part.second)};
#endif
  if (threadIdx.x == 0) {
    of_teams[threadIdx.y][0] = total.first;
    of_teams[threadIdx.y][1] = total.second;
  }
  __syncthreads();
  if (threadIdx.x + threadIdx.y == 0) {
    for (int team = 1; team < kTeams; ++team)
      total = total + Sums{of_teams[team][0], of_teams[team][1]};
  }
  return total;
}

/// A block holds `CudaBlock<Kernel>::kHeight` teams. The last one to end adds up the sums of all.
template <class Kernel, class Block = CudaBlock<Kernel>>
__global__ void __launch_bounds__(kWarpSize* Block::kHeight, Block::kMinPerMultiprocessor)
    run_teams(const __grid_constant__ Kernel kernel, int tasks, SumScratch::View scratch) {
  const auto first_task = static_cast<int>(blockIdx.x * Block::kHeight + threadIdx.y);
  if constexpr (!Summing<Kernel>) {
    if (first_task < tasks) kernel(threadIdx.x, first_task);
  } else {
    Sums sums;
    for (int task = first_task; task < tasks; task += gridDim.x * Block::kHeight)
      sums = sums + kernel(threadIdx.x, task);
    sums = sum_over_block<Block::kHeight>(sums);
    const unsigned thread = threadIdx.y * kWarpSize + threadIdx.x;
    bool is_last = false;
    if (thread == 0) {
      scratch.sums[blockIdx.x] = sums;
      __threadfence();
      is_last = atomicInc(scratch.blocks_done, gridDim.x - 1) == gridDim.x - 1;
      __threadfence();
    }
    if (__syncthreads_or(is_last) == 0) return;
    sums = {};
    for (unsigned block = thread; block < gridDim.x; block += kWarpSize * Block::kHeight) {
      sums = sums + Sums{__ldcg(&scratch.sums[block].first), __ldcg(&scratch.sums[block].second)};
    }
    sums = sum_over_block<Block::kHeight>(sums);
    if (thread == 0) kernel.finish(sums);
  }
}

}  // namespace detail

template <class Kernel>
void launch_teams_on_cuda(const Stream& stream, int tasks, const Kernel& kernel,
                          SumScratch::View scratch) {
  constexpr int kTeams = CudaBlock<Kernel>::kHeight;
  const int blocks =
      clamp(divide_up(tasks, kTeams), 1, Summing<Kernel> ? SumScratch::kMaxBlocks : INT_MAX);
  detail::run_teams<<<blocks, dim3(detail::kWarpSize, kTeams), 0, stream.cuda_stream()>>>(
      kernel, tasks, scratch);
  check_cuda(cudaGetLastError(), "launching a CUDA kernel");
}

}  // namespace epiloom

/// Compiles `launch_teams` of this kernel for CUDA. Use it at global scope.
#define EPILOOM_CUDA_TEAM_KERNEL(...)                                                          \
  template void epiloom::launch_teams_on_cuda(const epiloom::Stream&, int, const __VA_ARGS__&, \
                                              epiloom::SumScratch::View)
