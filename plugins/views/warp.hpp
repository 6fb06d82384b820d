#pragma once

#include "epiloom/lens.hpp"

namespace epiloom::views {

/// The directions that a photo shows.
struct Sight {
  Lens<float> lens;
  float min_cosine;       ///< Of the angle from the axis. Past it the lens folds or ends.
  Vec2f lowest, highest;  ///< The corners of the part of the photo in use.

  EPILOOM_HD bool shows(const Vec3f& ray) const {
    constexpr float kRoundingPx = 0.01F;
    const Vec2f pixel = lens.project(ray);
    return ray.z() >= min_cosine * ray.norm() && pixel.x() > lowest.x() - kRoundingPx &&
           pixel.y() > lowest.y() - kRoundingPx && pixel.x() < highest.x() + kRoundingPx &&
           pixel.y() < highest.y() + kRoundingPx;
  }
};

/// From the pixels of a pinhole view to those of the photo that it is drawn from.
struct Warp {
  Sight sight;
  Mat3f ray_from_pixel;
  int samples_per_side;  ///< Over one when shrinking, so that no detail aliases.
  bool may_be_blank;

  EPILOOM_HD Vec3f ray(float x, float y) const {
    return ray_from_pixel.col(0) * x + ray_from_pixel.col(1) * y + ray_from_pixel.col(2);
  }
  EPILOOM_HD bool is_blank(int x, int y) const {
    return may_be_blank && !sight.shows(ray(float(x) + 0.5F, float(y) + 0.5F));
  }
};

}  // namespace epiloom::views
