#pragma once

#include "epiloom/linear_system.hpp"

// Sums of up to 32 numbers over many items, in a fixed order. A `Term` has a `count()`, a `Sum`
// that starts as zeros, `add(item, sum)`, and `pack(sum)`. On a GPU, `kCudaThreads` threads add
// each item together, and the first one's sum counts.

namespace epiloom::icp {

inline constexpr int kSumCount = 32;
using Packed = Vector<kSumCount>;
using Totals = Vector<kSumCount, double>;

inline constexpr int kAtaCount = Triangle<6>::kCount;

template <class T>
EPILOOM_HD Packed pack(const NormalEquations<T>& equations) {
  Packed packed{};
  EPILOOM_FOR(i, kAtaCount) packed[i] = float(equations.ata.packed[i]);
  EPILOOM_FOR(i, 6) packed[kAtaCount + i] = float(equations.atb[i]);
  packed[kAtaCount + 6] = float(equations.squared_residuals);
  packed[kAtaCount + 7] = float(equations.inliers);
  return packed;
}

template <class T>
EPILOOM_HD NormalEquations<T> unpack_equations(const Vector<kSumCount, T>& packed) {
  NormalEquations<T> equations;
  EPILOOM_FOR(i, kAtaCount) equations.ata.packed[i] = packed[i];
  EPILOOM_FOR(i, 6) equations.atb[i] = packed[kAtaCount + i];
  equations.squared_residuals = packed[kAtaCount + 6];
  equations.inliers = packed[kAtaCount + 7];
  return equations;
}

/// Defined in sums.cuh.
template <class Term>
Totals sum_on_cuda(const Stream& stream, const Term& term);

template <class Term>
EPILOOM_FOR_EACH_CPU Packed sum_items(const Term& shared_term, int begin, int end) noexcept {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const Term term = shared_term;  // No store can alias a local.
  typename Term::Sum sum{};
  for (int item = begin; item < end; ++item) term.add(item, sum);
  return pack(sum);
}

template <class Term>
Totals sum_on_cpu(const Device& device, const Term& term) {
  const int count = term.count();
  const int per_part = clamp(count / 64, 128, 1024);
  std::vector<Packed> parts(divide_up(count, per_part));
  device.parallel_for(static_cast<int>(parts.size()), [&](int part) {
    const int begin = part * per_part;
    parts[part] = sum_items(term, begin, begin + min(per_part, count - begin));
  });
  Totals totals{};
  for (const Packed& part : parts) {
    for (int i = 0; i < kSumCount; ++i) totals[i] += part[i];
  }
  return totals;
}

/// Waits for the result.
template <class Term>
Totals sum_of(const Stream& stream, const Term& term) {
#ifdef EPILOOM_WITH_CUDA
  if (stream.backend() == Backend::cuda) return sum_on_cuda(stream, term);
#endif
  return sum_on_cpu(stream.device(), term);
}

}  // namespace epiloom::icp
