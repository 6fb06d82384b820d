#pragma once

#include "affinity.hpp"
#include "correlation.hpp"

namespace epiloom::patchmatch {

inline constexpr int kTaps = 32;

struct TapOffsets {
  int x[kTaps];
  int y[kTaps];
};

/// Two floats of eight significant bits in one register.
class Pair {
 public:
  Pair() = default;
  EPILOOM_HD Pair(float first, float second)
      : bits_(((std::bit_cast<std::uint32_t>(first + 1e-9F) + 0x4000U) & 0xFFFF0000U) |
              std::bit_cast<std::uint32_t>(second) >> 16U) {}

  EPILOOM_HD float first() const { return std::bit_cast<float>(bits_); }
  EPILOOM_HD float second() const {
#ifdef __CUDA_ARCH__
    std::uint32_t
        shifted;  // Volatile, or it is hoisted out of the loops and takes a register again.
    asm volatile("shl.b32 %0, %1, 16;" : "=r"(shifted) : "r"(bits_));
    return std::bit_cast<float>(shifted);
#else
    return std::bit_cast<float>(bits_ << 16U);
#endif
  }

 private:
  std::uint32_t bits_;
};

/// Spread over 11 x 11 pixels, for searching. Its regressors are the offsets.
struct WidePattern {
  EPILOOM_HD static constexpr TapOffsets offsets() {
    return {{0,  -3, 2, -1, 4, -2, 1, -5, -3, 0, 2,  3, -1, 1,  5, -4,
             -2, 0,  2, -1, 0, 1,  4, -3, -1, 2, -4, 0, 3,  -2, 2, 0},
            {-5, -4, -4, -3, -3, -2, -2, -1, -1, -1, -1, -1, 0, 0, 0, 1,
             0,  0,  1,  1,  1,  1,  2,  2,  2,  3,  3,  3,  4, 4, 5, 5}};
  }
  EPILOOM_HD static void prepare(int /*tap*/, ImageView<const Texel> /*image*/, int /*x*/,
                                 int /*y*/) {}
  EPILOOM_HD static float x(int /*tap*/, int offset) { return float(offset); }
  EPILOOM_HD static float y(int /*tap*/, int offset) { return float(offset); }
};

/// The nearest pixels, for aligning; the centre fills the taps that are left. Its regressors are
/// the image's gradient.
struct DensePattern {
  Pair gradients[kTaps];

  EPILOOM_HD static constexpr TapOffsets offsets() {
    return {{0, -2, -1, 0,  1, 2, -2, -1, 0,  1, 2, -3, -2, -1, 0, 1,
             2, 3,  -2, -1, 0, 1, 2,  -2, -1, 0, 1, 2,  0,  0,  0, 0},
            {-3, -2, -2, -2, -2, -2, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0,
             0,  0,  1,  1,  1,  1,  1,  2,  2,  2,  2,  2, 3, 0, 0, 0}};
  }
  EPILOOM_HD void prepare(int tap, ImageView<const Texel> image, int x, int y) {
    gradients[tap] = {
        (image.clamped(x + 1, y).grey() - image.clamped(x - 1, y).grey()) * (0.5F / 255),
        (image.clamped(x, y + 1).grey() - image.clamped(x, y - 1).grey()) * (0.5F / 255)};
  }
  EPILOOM_HD float x(int tap, int /*offset*/) const { return gradients[tap].first(); }
  EPILOOM_HD float y(int tap, int /*offset*/) const { return gradients[tap].second(); }
};

/// All that the reference fixes of a bilaterally weighted patch, in registers.
template <class Pattern>
class Patch {
 public:
  Covariances reference;  ///< Of the reference's brightness.
  float xx, xy, yy;       ///< The covariance of the regressors.

  EPILOOM_HD Patch(ImageView<const Texel> image, int x, int y, const Affinity& affinity,
                   float spatial_falloff)
      : centre_(affinity.centre.x() * (1.F / 255)) {
    static constexpr TapOffsets kOffsets = Pattern::offsets();
    Texel texels[kTaps];
    EPILOOM_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      texels[i] = image.clamped(x + kOffsets.x[i], y + kOffsets.y[i]);
      pattern_.prepare(i, image, x + kOffsets.x[i], y + kOffsets.y[i]);
    }
    float total = 0;
    Moments own;
    Moments across;
    Moments down;
    EPILOOM_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      const int dx = kOffsets.x[i];
      const int dy = kOffsets.y[i];
      const float weight =
          falloff(affinity.exponent(texels[i]) + spatial_falloff * float(dx * dx + dy * dy));
      taps_[i] = {texels[i].grey() * (1.F / 255) - centre_,
                  image.contains(x + dx, y + dy) ? weight : 0};
      const float rounded = taps_[i].second();
      total += rounded;
      own.add(rounded, taps_[i].first(), taps_[i].first(), pattern_.x(i, dx), pattern_.y(i, dy));
      across.add(rounded, pattern_.x(i, dx), 0, 0, pattern_.y(i, dy));
      down.add(rounded, pattern_.y(i, dy), 0);
    }
    means_ = {1 / total, own.sum / total, across.sum / total, down.sum / total};
    reference = means_.centred(own);
    xx = means_.centred(across).variance;
    xy = means_.centred(across).with_y;
    yy = means_.centred(down).variance;
  }

  /// Of the source's brightness.
  EPILOOM_HD Covariances compare(const Atlas& atlas, const Warp& warp) const {
    static constexpr TapOffsets kOffsets = Pattern::offsets();
    Moments moments;
    EPILOOM_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      const int dx = kOffsets.x[i];
      const int dy = kOffsets.y[i];
      moments.add(taps_[i].second(), warp.sample(atlas, float(dx), float(dy)) - centre_,
                  taps_[i].first(), pattern_.x(i, dx), pattern_.y(i, dy));
    }
    return means_.centred(moments);
  }

 private:
  /// Falls like exp(-x), and is 0 from 8 on.
  EPILOOM_HD static float falloff(float x) {
    return square(square(square(max(1 - x * (1.F / 8), 0.F))));
  }

  Pattern pattern_;
  Pair taps_[kTaps];  ///< Brightness less the centre's, and weight.
  float centre_;
  Means means_;
};

}  // namespace epiloom::patchmatch
