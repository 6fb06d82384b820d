#pragma once

#include <cstring>
#include <tuple>

#include "epiloom/image.hpp"
#include "plane.hpp"

namespace epiloom::patchmatch {

inline constexpr int kViewsPerPixel = 4;

/// The sources that a plane is matched in, best first. They travel with it from pixel to pixel.
struct alignas(8) ViewSet {
  static constexpr int kNone = 0xFFFF;

  std::uint64_t packed = ~std::uint64_t{0};

  EPILOOM_HD int operator[](int rank) const {
    return static_cast<int>(packed >> (16 * rank)) & kNone;
  }
  /// The last one drops out.
  EPILOOM_HD void insert(int rank, int source) {
    const std::uint64_t before = (std::uint64_t{1} << (16 * rank)) - 1;
    packed = (packed & before) | std::uint64_t(source) << (16 * rank) | (packed & ~before) << 16U;
  }
};

/// A number from 0 to `kHighest` in a byte, with finer steps near 0.
template <int kHighest>
struct Byte {
  std::uint8_t code;

  EPILOOM_HD static Byte of(float value) {
    return {static_cast<std::uint8_t>(rintf(sqrtf(clamp(value / kHighest, 0.F, 1.F)) * 255))};
  }
  EPILOOM_HD float operator()() const { return float(code * code) * (kHighest / square(255.F)); }
};

/// What a pixel's plane rests on.
enum class Basis : std::uint8_t {
  search,   ///< Its own patch, and its neighbours' vote.
  bridged,  ///< The textured pixels around a blank region.
  refuted,  ///< Its patch has clear texture, and the sources do not show that texture on the plane.
  nothing   ///< It shows the sky or another void, and its plane means nothing.
};

struct alignas(16) Estimate {
  Plane plane;
  Byte<1> evidence{};     ///< How well its own patch bears the plane out.
  Byte<1> trust{};        ///< The same, or what it borrows from neighbours on that plane.
  Byte<640> precision{};  ///< The inverse variance of its disparity, once it is polished.
  Basis basis = Basis::search;
};

/// What a pass leaves of one view.
struct Surface {
  Image<Estimate> estimates;
  Image<ViewSet> views;           ///< For the next pass of `patchmatch`.
  Image<std::uint8_t> selection;  ///< From the last pass of `patchmatch_sweep`, as in `SourceUse`.

  auto parts() { return std::tie(estimates, views, selection); }
};

/// In accesses of 16 bytes; a plain copy goes member by member.
template <class T>
EPILOOM_HD T load(const T& in_memory) {
#ifdef __CUDA_ARCH__
  uint4 words[sizeof(T) / sizeof(uint4)];
  EPILOOM_UNROLL
  for (unsigned i = 0; i < sizeof(T) / sizeof(uint4); ++i)
    words[i] = reinterpret_cast<const uint4*>(&in_memory)[i];
  T value;
  memcpy(&value, words, sizeof value);
  return value;
#else
  return in_memory;
#endif
}

}  // namespace epiloom::patchmatch
