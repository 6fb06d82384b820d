#pragma once

#include "epiloom/small_math.hpp"

// Eight numbers that a search works on at once: in the lanes of a vector on the CPU, and on a GPU
// in eight threads that otherwise do the same.

// NOLINTBEGIN(bugprone-macro-parentheses)
#if defined(__CUDA_ARCH__)
#define EPILOOM_FOR_EIGHT(index, ...) if (const int index = threadIdx.x % kFan; true)
#elif defined(__CUDACC__)
#define EPILOOM_FOR_EIGHT(index, ...) for (int index = 0; index < kFan; ++index)
#else
#define EPILOOM_PRAGMA(text) _Pragma(#text)
#define EPILOOM_FOR_EIGHT(index, ...) \
  EPILOOM_PRAGMA(omp simd simdlen(8) __VA_ARGS__) for (int index = 0; index < kFan; ++index)
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace epiloom::icp {

inline constexpr int kFan = 8;

#ifdef __CUDA_ARCH__
inline constexpr int kSearchThreads = kFan;

struct Eight {
  float own;

  __device__ float& operator[](int) { return own; }
  __device__ float operator[](int) const { return own; }

  __device__ float of(int lane) const { return __shfl_sync(threads(), own, lane, kFan); }
  /// A bit for each.
  __device__ unsigned at_most(float bound) const {
    return __ballot_sync(threads(), own <= bound) >> first_thread() & 0xFFU;
  }
  template <class Combine>
  __device__ float fold(const Combine& combine) const {
    float value = own;
    EPILOOM_FOR(step, 3) value = combine(value, __shfl_xor_sync(threads(), value, 4 >> step));
    return value;
  }

  __device__ static unsigned first_thread() { return threadIdx.x & 24U; }
  __device__ static unsigned threads() { return 0xFFU << first_thread(); }
};
#else
inline constexpr int kSearchThreads = 1;

struct Eight : Vector<kFan> {
  float of(int lane) const { return values[lane]; }
  /// A bit for each.
  unsigned at_most(float bound) const {
    unsigned mask = 0;
    EPILOOM_FOR_EIGHT(i, reduction(| : mask)) mask |= (values[i] <= bound ? 1U : 0U) << i;
    return mask;
  }
  template <class Combine>
  float fold(const Combine& combine) const {
    const auto pair = [&](int i) { return combine(values[i], values[i + 4]); };
    return combine(combine(pair(0), pair(2)), combine(pair(1), pair(3)));
  }
};
#endif

EPILOOM_HD float least(const Eight& eight) {
  return eight.fold([](float a, float b) { return min(a, b); });
}
EPILOOM_HD float total(const Eight& eight) {
  return eight.fold([](float a, float b) { return a + b; });
}

/// How many items of a launch make one search.
inline int search_threads(const Stream& stream) {
  return stream.backend() == Backend::cuda ? kFan : 1;
}

}  // namespace epiloom::icp
