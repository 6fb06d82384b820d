#pragma once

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
    const int at_once = min(divide_up(count, warps), kSumCount / Term::kCudaThreads);
    typename Term::Sum sum{};
    if (const int own = lane() / Term::kCudaThreads; own < at_once)
      add_items(term, (blockIdx.x * kSumWarps + warp()) * at_once + own, warps * at_once, sum);
    if (lane() % Term::kCudaThreads > 0) sum = {};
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
  /// A term that can `load` its items has several on their way at once.
  template <class Term>
  __device__ static void add_items(const Term& term, unsigned item, unsigned step,
                                   typename Term::Sum& sum) {
    const unsigned count = term.count();
    if constexpr (requires { term.load(0); }) {
      constexpr int kAtOnce = 5;
      for (; item < count; item += kAtOnce * step) {
        typename Term::Loaded loaded[kAtOnce];
        EPILOOM_FOR(i, kAtOnce) loaded[i] = term.load(min(item + i * step, count - 1));
        EPILOOM_FOR(i, kAtOnce) {
          if (item + i * step < count) term.add(loaded[i], sum);
        }
      }
    } else {
      for (; item < count; item += step) term.add(static_cast<int>(item), sum);
    }
  }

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

template <class Term>
__global__ void __launch_bounds__(kSumThreads)
    sum_once(const __grid_constant__ Term term, Mailbox mailbox) {
  GridSums sums(mailbox);
  sums.publish(term);
  if (blockIdx.x + 1 < gridDim.x) return;
  const double total = sums.collect();
  if (sums.warp() == 0) reinterpret_cast<double*>(mailbox.host)[sums.lane()] = total;
}

/// Watches the mailbox, where the totals arrive some microseconds before the kernel is known to
/// end.
template <class Term>
Totals sum_on_cuda(const Stream& stream, const Term& term) {
  constexpr std::uint64_t kNotYet = ~std::uint64_t{0};  // No sum of floats is this NaN.
  constexpr int kLooks = 100'000;
  const Mailbox mailbox = stream.mailbox();
  auto* const words = reinterpret_cast<volatile std::uint64_t*>(mailbox.host);
  for (int i = 0; i < kSumCount; ++i) words[i] = kNotYet;
  sum_once<<<sum_blocks(), kSumThreads, 0, stream.cuda_stream()>>>(term, mailbox);
  check_cuda(cudaGetLastError(), "launching a CUDA kernel");
  Totals totals;
  for (int i = 0; i < kSumCount; ++i) {
    for (int look = 0; words[i] == kNotYet && look < kLooks; ++look) continue;
    if (words[i] == kNotYet) stream.synchronize();
    totals[i] = std::bit_cast<double>(std::uint64_t{words[i]});
  }
  return totals;
}

}  // namespace epiloom::icp
