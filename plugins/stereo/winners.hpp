#pragma once

#include "epiloom/stereo_pair.hpp"

// From a pixel's best disparity to its estimate. An index counts whole pixels from the start of
// the range, and a `Fine` index counts fractions of them.

namespace epiloom::stereo {

using Fine = std::uint16_t;
inline constexpr int kFinePerPixel = 32;
inline constexpr Fine kNoFine = 0xFFFF;
static_assert((DisparityRange::kMaxCount - 1) * kFinePerPixel < kNoFine);

inline constexpr int kHighestCost = 0xFFFF;

/// Orders matches by cost, then by index.
EPILOOM_HD std::uint32_t match_key(unsigned cost, unsigned index) { return cost << 16U | index; }
EPILOOM_HD int cost_of(std::uint32_t key) { return static_cast<int>(key >> 16U); }
EPILOOM_HD int index_of(std::uint32_t key) { return static_cast<int>(key & 0xFFFFU); }

/// The tip of the symmetric V through the costs of three adjacent disparities, in `Fine` steps from
/// the middle one and within its pixel.
EPILOOM_HD int tip_offset(int below, int middle, int above) {
  const int slope = max(below, above) - middle;
  if (slope <= 0) return 0;
  const int from_half_below = (kFinePerPixel * max(below - above + slope, 0) + slope) / (2 * slope);
  return min(from_half_below, kFinePerPixel - 1) - kFinePerPixel / 2;
}

struct Winner {
  std::uint32_t key;
  int rival;   ///< The least cost more than one disparity away; `kHighestCost` if there is none.
  int offset;  ///< From `tip_offset`.
};

/// Takes each left pixel's winner.
struct WinnerSink {
  ImageView<Fine> fine;
  ImageView<std::uint8_t> confidence;  ///< May be null.
  ImageView<std::uint32_t> claims;     ///< For each right pixel, the best winner that matches it.
  DisparityRange range;
  int uniqueness_percent;
  bool subpixel;

  /// On the CPU, one thread takes a whole row.
  EPILOOM_HD void take(int x, int y, const Winner& winner) const {
    const int index = index_of(winner.key);
    const int cost = cost_of(winner.key);
    const int match = x - range.first - index;
    const bool is_inside = claims.contains(match, y);
    if (is_inside) {
#ifdef __CUDA_ARCH__
      atomicMin(&claims(match, y), winner.key);
#else
      claims(match, y) = min(claims(match, y), winner.key);
#endif
    }
    const bool is_valid = is_inside && winner.rival * (100 - uniqueness_percent) > cost * 100;
    const bool is_refined = subpixel && index > 0 && index < range.count - 1;
    fine(x, y) =
        is_valid ? Fine(index * kFinePerPixel + (is_refined ? winner.offset : 0)) : kNoFine;
    if (confidence.data == nullptr) return;
    confidence(x, y) = is_valid ? std::uint8_t(255 * (winner.rival - cost) / winner.rival) : 0;
  }
};

}  // namespace epiloom::stereo
