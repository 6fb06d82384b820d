#pragma once

/// `EPILOOM_HD` marks math that both back ends run. `EPILOOM_UNROLL` keeps a loop's arrays in GPU
/// registers.
#ifdef __CUDACC__
#define EPILOOM_HD __host__ __device__ __forceinline__
#else
#define EPILOOM_HD inline
#endif

#ifdef __CUDA_ARCH__
#define EPILOOM_UNROLL _Pragma("unroll")
#else
#define EPILOOM_UNROLL
#endif

namespace epiloom {

// Unlike their namesakes in `std`, these take values, so device code can pass them constants.
template <class T>
EPILOOM_HD constexpr T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
EPILOOM_HD constexpr T max(T a, T b) {
  return a > b ? a : b;
}
/// NaN becomes `lowest`.
template <class T>
EPILOOM_HD constexpr T clamp(T value, T lowest, T highest) {
  return min(max(value, lowest), highest);
}
template <class T>
EPILOOM_HD constexpr T square(T value) {
  return value * value;
}
template <class T>
EPILOOM_HD constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace epiloom
