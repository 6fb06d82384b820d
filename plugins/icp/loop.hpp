#pragma once

#include "epiloom/items.hpp"
#include "epiloom/linear_system_builder.hpp"
#include "iteration.hpp"

namespace epiloom::icp {

/// Drives the loop from the host.
struct HostDriver {
  const Stream& stream;
  const LinearSystemBuilder* builder;  ///< Null for the built-in one, on the CPU.

  static Packed rounded(const Totals& totals) {
    Packed packed;
    for (int i = 0; i < kSumCount; ++i) packed[i] = static_cast<float>(totals[i]);
    return packed;
  }

  template <class Term>
  Packed sum(const Term& term) const {
    return rounded(sum_of(stream, term));
  }

  template <class Matcher>
  Packed sum_equations(const EquationsTerm<Matcher>& term) const {
    if (builder == nullptr) return rounded(sum_on_cpu(stream.device(), term));
    const Shape shape{term.count() * rows_of(term.matcher.method())};
    const PlaneMatches matches{{stream, shape}, {stream, shape}, {stream, shape}, {stream, shape}};
    const int threads = stream.backend() == Backend::cuda ? Matcher::kCudaThreads : 1;
    launch_items(
        stream, term.count() * threads,
        WriteMatches<Matcher>{term, matches.source.writable().data, matches.target.writable().data,
                              matches.normals.writable().data, matches.weights.writable().data});
    return pack(builder->run(stream, matches));
  }
};

template <class Problem>
Outcome run_loop(const Stream& stream, const LinearSystemBuilder* builder, const Problem& problem,
                 const Schedule& schedule) {
#ifdef EPILOOM_WITH_CUDA
  if (builder == nullptr && stream.backend() == Backend::cuda)
    return iterate_on_cuda(stream, problem, schedule);
#endif
  Outcome outcome;
  HostDriver driver{stream, builder};
  iterate(driver, problem, schedule, &outcome);
  return outcome;
}

}  // namespace epiloom::icp
