#pragma once

#include "sources.hpp"

// The patch cost of both stages: weighted normalised cross-correlation under a plane's warp.
// Brightness runs from 0 to 1.

namespace epiloom::patchmatch {

/// A plane's homography into a source, linearised at the patch's centre.
struct Warp {
  Vec2f centre;
  Vec2f per_x, per_y, per_inverse_depth;
  bool lands;  ///< In the source's photo, which sees the plane's front.

  EPILOOM_HD Warp(const SourcePhoto& photo, const Vec2f& pixel, const Plane& plane) {
    const Transfer& transfer = photo.to_atlas;
    const Vec3f seen = transfer(pixel, plane.inverse_depth);
    const float scale = 1 / seen.z();
    centre = {seen.x() * scale, seen.y() * scale};
    const auto motion = [&](const Vec3f& change) {
      return Vec2f((change.x() - centre.x() * change.z()) * scale,
                   (change.y() - centre.y() * change.z()) * scale);
    };
    per_inverse_depth = motion(transfer.per_inverse_depth);
    per_x = motion(transfer.at_infinity.col(0)) + per_inverse_depth * plane.per_x;
    per_y = motion(transfer.at_infinity.col(1)) + per_inverse_depth * plane.per_y;
    lands = seen.z() > 0 && centre.x() >= photo.low.x() && centre.y() >= photo.low.y() &&
            centre.x() < photo.high.x() && centre.y() < photo.high.y() && area_ratio() > 0.05F;
  }

  EPILOOM_HD float area_ratio() const { return per_x.x() * per_y.y() - per_x.y() * per_y.x(); }
  /// How many times larger or smaller the source shows the patch.
  EPILOOM_HD float stretch() const {
    const float area = clamp(area_ratio(), 0.05F, 20.F);
    return max(area, 1 / area);
  }
  EPILOOM_HD float sample(const Atlas& atlas, float dx, float dy) const {
    return atlas.sample(centre.x() + per_y.x() * dy + per_x.x() * dx,
                        centre.y() + per_y.y() * dy + per_x.y() * dx);
  }
};

/// Weighted sums over a patch: of a value, of its square, and of its products with the reference's
/// brightness and with two regressors.
struct Moments {
  float sum = 0, squares = 0, with_reference = 0, with_x = 0, with_y = 0;

  EPILOOM_HD void add(float weight, float value, float reference, float x = 0, float y = 0) {
    const float weighted = weight * value;
    sum += weighted;
    squares += weighted * value;
    with_reference += weighted * reference;
    with_x += weighted * x;
    with_y += weighted * y;
  }
};

struct Covariances {
  float variance, with_reference, with_x, with_y;
};

/// The weighted means of a reference patch's brightness and regressors.
struct Means {
  float per_weight;
  float reference, x = 0, y = 0;

  EPILOOM_HD Covariances centred(const Moments& moments) const {
    const float mean = moments.sum * per_weight;
    return {max(moments.squares * per_weight - square(mean), 0.F),
            moments.with_reference * per_weight - mean * reference,
            moments.with_x * per_weight - mean * x, moments.with_y * per_weight - mean * y};
  }
};

/// The density of a cost 1 - NCC in a source that sees the patch, over that in one that does not:
/// half a Gaussian against a uniform, both on [0, 2].
struct VisibilityOdds {
  float sharpness;
  float at_zero;

  explicit VisibilityOdds(double ncc_sigma)
      : sharpness(float(0.5 / square(ncc_sigma))),
        at_zero(float(4 / (std::sqrt(2 * std::numbers::pi) * ncc_sigma *
                           std::erf(std::numbers::sqrt2 / ncc_sigma)))) {}

  EPILOOM_HD float operator()(float cost) const {
    return at_zero * expf(-sharpness * square(cost));
  }
};

}  // namespace epiloom::patchmatch
