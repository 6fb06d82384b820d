#pragma once

#include "sources.hpp"
#include "tuning.hpp"

namespace epiloom::patchmatch {

inline constexpr int kTaps = 32;

struct Taps {
  int x[kTaps];
  int y[kTaps];
};
EPILOOM_HD constexpr Taps taps() {
  return {{0, -3, 2, -1, 4, -2, 1, -5, -3, 0, 2, 3, -1, 1, 5, -4, -2, 0, 2, -1, 0, 1, 4, -3, -1, 2, -4, 0, 3, -2, 2, 0}, {-5, -4, -4, -3, -3, -2, -2, -1, -1, -1, -1, -1, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5}};
}

/// Falls like exp(-x), and is 0 from 8 on.
EPILOOM_HD float falloff(float x) { return square(square(square(max(1 - x * (1.F / 8), 0.F)))); }

/// Says how likely another pixel is to lie on the same surface as this one.
struct Affinity {
  Vec3f centre;
  float sharpness;
  float chroma;

  EPILOOM_HD float distance2(Texel other) const {
    const Vec3f d = other.value() - centre;
    return square(d.x()) + chroma * (square(d.y()) + square(d.z()));
  }
  EPILOOM_HD float exponent(Texel other) const { return distance2(other) * sharpness; }

  /// The tolerance follows the contrast right at the pixel: on a plain surface it is small, so a
  /// nearby edge stays out of the patch.
  EPILOOM_HD static Affinity at(ImageView<const Texel> image, int x, int y, const Tuning& t) {
    Affinity affinity{image(x, y).value(), 0, t.chroma};
    float sum = 0;
    EPILOOM_UNROLL
    for (int i = 0; i < 4; ++i) {
      sum += affinity.distance2(image.clamped(x + (i & 1) * 2 - 1, y + (i & 2) - 1));
    }
    const float sigma = min(t.sig0 + t.sig1 * sqrtf(sum / 4), t.sigmax);
    affinity.sharpness = 0.5F / square(sigma);
    return affinity;
  }
};

/// A plane's homography into a source, linearised at the patch's centre.
struct Warp {
  Vec2f centre;
  Vec2f per_x, per_y, per_inverse_depth;
  bool lands;

  EPILOOM_HD Warp(const SourcePhoto& photo, const Vec2f& pixel, const Plane& plane) {
    const Transfer& transfer = photo.to_atlas;
    const Vec3f seen = transfer(pixel, plane.inverse_depth);
    const float scale = 1 / seen.z();
    centre = {seen.x() * scale, seen.y() * scale};
    const auto motion = [&](const Vec3f& change) {
      return Vec2f((change.x() - centre.x() * change.z()) * scale, (change.y() - centre.y() * change.z()) * scale);
    };
    per_inverse_depth = motion(transfer.per_inverse_depth);
    per_x = motion(transfer.at_infinity.col(0)) + per_inverse_depth * plane.per_x;
    per_y = motion(transfer.at_infinity.col(1)) + per_inverse_depth * plane.per_y;
    lands = seen.z() > 0 && centre.x() >= photo.low.x() && centre.y() >= photo.low.y() &&
            centre.x() < photo.high.x() && centre.y() < photo.high.y() && area_ratio() > 0.05F;
  }

  /// Negative if the source sees the plane from behind.
  EPILOOM_HD float area_ratio() const { return per_x.x() * per_y.y() - per_x.y() * per_y.x(); }
  EPILOOM_HD float sample(const Atlas& atlas, float dx, float dy) const {
    return atlas.sample(centre.x() + per_y.x() * dy + per_x.x() * dx, centre.y() + per_y.y() * dy + per_x.y() * dx);
  }
};

/// Two floats of eight significant bits in one register.
struct Pair {
  std::uint32_t bits;

  EPILOOM_HD static Pair of(float first, float second) {
    return {((std::bit_cast<std::uint32_t>(first + 1e-9F) + 0x4000U) & 0xFFFF0000U) | std::bit_cast<std::uint32_t>(second) >> 16U};
  }
  EPILOOM_HD float first() const { return std::bit_cast<float>(bits); }
  EPILOOM_HD float second() const {
#ifdef __CUDA_ARCH__
    std::uint32_t shifted;  // Volatile, or it is hoisted out of the loops and takes a register again.
    asm volatile("shl.b32 %0, %1, 16;" : "=r"(shifted) : "r"(bits));
    return std::bit_cast<float>(shifted);
#else
    return std::bit_cast<float>(bits << 16U);
#endif
  }
};

/// Weighted sums over a patch: of a value, its square, and its products with the reference and with two regressors.
struct Moments {
  float mean = 0, square = 0, with_reference = 0, with_x = 0, with_y = 0;

  EPILOOM_HD void add(float weight, float value, float reference, float x, float y) {
    const float weighted = weight * value;
    mean += weighted;
    square += weighted * value;
    with_reference += weighted * reference;
    with_x += weighted * x;
    with_y += weighted * y;
  }
};

struct Covariances {
  float variance, with_reference, with_x, with_y;
};

struct Sparse {
  EPILOOM_HD static constexpr Taps offsets() { return taps(); }
  EPILOOM_HD void set(int, ImageView<const Texel>, int, int) {}
  EPILOOM_HD float x(int, int dx) const { return float(dx); }
  EPILOOM_HD float y(int, int dy) const { return float(dy); }
};

struct Compact {
  Pair gradients[kTaps];

  EPILOOM_HD static constexpr Taps offsets() {
    return {{0, -2, -1, 0, 1, 2, -2, -1, 0, 1, 2, -3, -2, -1, 0, 1, 2, 3, -2, -1, 0, 1, 2, -2, -1, 0, 1, 2, 0, 0, 0, 0},
            {-3, -2, -2, -2, -2, -2, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 0, 0, 0}};
  }
  EPILOOM_HD void set(int i, ImageView<const Texel> image, int x, int y) {
    gradients[i] = Pair::of((image.clamped(x + 1, y).grey() - image.clamped(x - 1, y).grey()) * (0.5F / 255),
                            (image.clamped(x, y + 1).grey() - image.clamped(x, y - 1).grey()) * (0.5F / 255));
  }
  EPILOOM_HD float x(int i, int) const { return gradients[i].first(); }
  EPILOOM_HD float y(int i, int) const { return gradients[i].second(); }
};

template <class Pattern>
struct Patch {
  Pattern pattern;
  Pair taps[kTaps];  ///< Brightness less the centre's, and weight.
  float centre;
  float scale;
  float mean, mean_x, mean_y;
  Covariances reference;
  float xx, xy, yy;

  EPILOOM_HD Patch(ImageView<const Texel> image, int x, int y, const Affinity& affinity, float spatial) {
    static constexpr Taps kOffsets = Pattern::offsets();
    centre = affinity.centre.x() * (1.F / 255);
    Texel texels[kTaps];
    EPILOOM_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      texels[i] = image.clamped(x + kOffsets.x[i], y + kOffsets.y[i]);
      pattern.set(i, image, x + kOffsets.x[i], y + kOffsets.y[i]);
    }
    float total = 0, sx = 0, sy = 0, sxx = 0, sxy = 0, syy = 0;
    Moments own;
    EPILOOM_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      const bool inside = image.contains(x + kOffsets.x[i], y + kOffsets.y[i]);
      const float weight = falloff(affinity.exponent(texels[i]) + spatial * float(square(kOffsets.x[i]) + square(kOffsets.y[i])));
      taps[i] = Pair::of(texels[i].grey() * (1.F / 255) - centre, inside ? weight : 0);
      const float w = taps[i].second(), u = pattern.x(i, kOffsets.x[i]), v = pattern.y(i, kOffsets.y[i]);
      own.add(w, taps[i].first(), taps[i].first(), u, v);
      total += w, sx += w * u, sy += w * v, sxx += w * u * u, sxy += w * u * v, syy += w * v * v;
    }
    scale = 1 / total;
    mean = own.mean * scale, mean_x = sx * scale, mean_y = sy * scale;
    xx = sxx * scale - mean_x * mean_x, xy = sxy * scale - mean_x * mean_y, yy = syy * scale - mean_y * mean_y;
    reference = centred(own);
  }

  EPILOOM_HD Covariances centred(const Moments& m) const {
    const float average = m.mean * scale;
    return {max(m.square * scale - square(average), 0.F), m.with_reference * scale - average * mean, m.with_x * scale - average * mean_x, m.with_y * scale - average * mean_y};
  }

  EPILOOM_HD Covariances compare(const Atlas& atlas, const Warp& warp) const {
    static constexpr Taps kOffsets = Pattern::offsets();
    Moments m;
    EPILOOM_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      m.add(taps[i].second(), warp.sample(atlas, float(kOffsets.x[i]), float(kOffsets.y[i])) - centre, taps[i].first(), pattern.x(i, kOffsets.x[i]), pattern.y(i, kOffsets.y[i]));
    }
    return centred(m);
  }
};

}  // namespace epiloom::patchmatch
