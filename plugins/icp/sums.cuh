#pragma once

#include <cstring>

#include "epiloom/launch.cuh"
#include "sums.hpp"

namespace epiloom::icp {

inline constexpr int kSumWarps = 16;
inline constexpr int kSumThreads = kSumWarps * kSumCount;
inline constexpr int kMaxSumBlocks = 160;
inline constexpr unsigned kRoundBits = 12;

/// Sums over a whole grid, round after round, without a barrier between its blocks: each block
/// stamps its sums with the round, and whoever needs the totals waits for all the stamps.
class GridSums {
 public:
  __device__ explicit GridSums(const Mailbox& mailbox)
      : words_(reinterpret_cast<std::uint64_t*>(mailbox.device)),
        stamp_(mailbox.ticket << kRoundBits) {}

  template <class Term>
  __device__ void publish(const Term& term) {
    __shared__ float of_warps[kSumWarps][kSumCount];
    // Few items are spread over all warps, so that each waits for few slow ones.
    const int count = term.count();
    const int warps = static_cast<int>(gridDim.x) * kSumWarps;
    const int lanes = min(divide_up(count, warps), kSumCount);
    typename Term::Sum sum{};
    if (lane() < lanes) {
      for (unsigned item = (blockIdx.x * kSumWarps + warp()) * lanes + lane(); item < unsigned(count);
           item += warps * lanes)
        term.add(static_cast<int>(item), sum);
    }
    of_warps[warp()][lane()] = sum_for_lane(pack(sum));
    ++stamp_;
    __syncthreads();
    if (warp() > 0) return;
    float total = 0;
    EPILOOM_FOR(other, kSumWarps) total += of_warps[other][lane()];
    *word(blockIdx.x) = std::uint64_t{stamp_} << 32U | __float_as_uint(total);
  }

  /// The first warp gets the total of each lane's sum.
  __device__ double collect() const {
    constexpr int kEach = kMaxSumBlocks / kSumWarps;
    __shared__ double of_warps[kSumWarps][kSumCount];
    std::uint64_t words[kEach];
    for (bool is_complete = false; !is_complete;) {
      EPILOOM_FOR(i, kEach) {
        const unsigned block = i * kSumWarps + warp();
        words[i] = block < gridDim.x ? *word(block) : std::uint64_t{stamp_} << 32U;
      }
      is_complete = true;
      EPILOOM_FOR(i, kEach) is_complete &= words[i] >> 32U == stamp_;
    }
    double total = 0;
    EPILOOM_FOR(i, kEach) total += __uint_as_float(static_cast<unsigned>(words[i]));
    of_warps[warp()][lane()] = total;
    __syncthreads();
    if (warp() == 0) {
      EPILOOM_FOR(other, kSumWarps - 1) total += of_warps[other + 1][lane()];
    }
    return total;
  }

  __device__ static int lane() { return static_cast<int>(threadIdx.x % kSumCount); }
  __device__ static int warp() { return static_cast<int>(threadIdx.x / kSumCount); }

 private:
  /// Rounds take turns at two sets of words: a block can be one round ahead, and no more.
  __device__ volatile std::uint64_t* word(unsigned block) const {
    return words_ + ((stamp_ & 1U) * kMaxSumBlocks + block) * kSumCount + lane();
  }

  /// The warp's total of the sum that has this lane's number.
  __device__ static float sum_for_lane(Packed sums) {
    EPILOOM_FOR(step, 5) {
      const int half = kSumCount / 2 >> step;
      const bool keeps_upper = (lane() & half) != 0;
      EPILOOM_FOR(i, kSumCount / 2) {
        if (i >= half) continue;
        const float given = keeps_upper ? sums[i] : sums[i + half];
        sums[i] = (keeps_upper ? sums[i + half] : sums[i]) + __shfl_xor_sync(~0U, given, half);
      }
    }
    return sums[0];
  }

  std::uint64_t* words_;
  unsigned stamp_;
};

/// One for each multiprocessor, so that all run at once.
inline int sum_blocks() {
  int device = 0;
  int multiprocessors = 0;
  check_cuda(cudaGetDevice(&device), "finding the GPU");
  check_cuda(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
             "asking the GPU");
  return min(multiprocessors, kMaxSumBlocks);
}

/// What a kernel has left in the mailbox.
template <class Result>
Result wait_for(const Stream& stream, const Mailbox& mailbox) {
  static_assert(sizeof(Result) <= Mailbox::kHostBytes);
  check_cuda(cudaGetLastError(), "launching a CUDA kernel");
  stream.synchronize();
  return *reinterpret_cast<const Result*>(mailbox.host);
}

template <class Term>
__global__ void __launch_bounds__(kSumThreads)
    sum_once(const __grid_constant__ Term term, Mailbox mailbox) {
  GridSums sums(mailbox);
  sums.publish(term);
  if (blockIdx.x + 1 < gridDim.x) return;
  const double total = sums.collect();
  if (sums.warp() == 0) reinterpret_cast<double*>(mailbox.host)[sums.lane()] = total;
}

template <class Term>
Totals sum_on_cuda(const Stream& stream, const Term& term) {
  const Mailbox mailbox = stream.mailbox();
  sum_once<<<sum_blocks(), kSumThreads, 0, stream.cuda_stream()>>>(term, mailbox);
  return wait_for<Totals>(stream, mailbox);
}

}  // namespace epiloom::icp
