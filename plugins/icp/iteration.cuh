#pragma once

#include "epiloom/items.hpp"
#include "epiloom/teams.cuh"
#include "iteration.hpp"
#include "sums.cuh"

namespace epiloom::icp {

static_assert(Schedule::kMaxPhases * Schedule::kMaxIterations + 1 < 1 << kRoundBits);

/// Every block gets every total, so each solves the same system and none waits for a pose.
struct GridDriver {
  GridSums sums;

  template <class Term>
  EPILOOM_HD Packed sum(const Term& term) {
#ifdef __CUDA_ARCH__
    __shared__ Packed totals;
    sums.publish(term);
    const double total = sums.collect();
    if (sums.warp() == 0) totals[sums.lane()] = static_cast<float>(total);
    __syncthreads();
    return totals;
#else
    return {};
#endif
  }
  template <class Term>
  EPILOOM_HD Packed sum_equations(const Term& term) {
    return sum(term);
  }
};

template <class Problem>
__global__ void __launch_bounds__(kSumThreads)
    iterate_in_grid(const __grid_constant__ Problem problem,
                    const __grid_constant__ Schedule schedule, Mailbox mailbox) {
  GridDriver driver{GridSums(mailbox)};
  const bool reports = blockIdx.x == 0 && threadIdx.x == 0;
  iterate(driver, problem, schedule, reports ? reinterpret_cast<Outcome*>(mailbox.host) : nullptr);
}

template <class Problem>
Outcome iterate_on_cuda(const Stream& stream, const Problem& problem, const Schedule& schedule) {
  stream.device().throw_if_interrupted();
  const Mailbox mailbox = stream.mailbox();
  cudaLaunchAttribute all_at_once{cudaLaunchAttributeCooperative};
  all_at_once.val.cooperative = 1;
  const cudaLaunchConfig_t config{dim3(sum_blocks()),   dim3(kSumThreads), 0,
                                  stream.cuda_stream(), &all_at_once,      1};
  check_cuda(cudaLaunchKernelEx(&config, iterate_in_grid<Problem>, problem, schedule, mailbox),
             "launching a CUDA kernel");
  stream.synchronize();
  static_assert(sizeof(Outcome) <= Mailbox::kHostBytes);
  return *reinterpret_cast<const Outcome*>(mailbox.host);
}

}  // namespace epiloom::icp

/// Compiles the loop for CUDA, fused and in steps. Use it at global scope.
#define EPILOOM_ICP_LOOP(Problem, Matcher)                                                        \
  template Outcome epiloom::icp::iterate_on_cuda(const Stream&, const Problem&, const Schedule&); \
  template Totals epiloom::icp::sum_on_cuda(const Stream&, const EvidenceTerm<Matcher>&);         \
  EPILOOM_CUDA_TEAM_KERNEL(EachItem<WriteMatches<Matcher>>)
