#pragma once

#include "epiloom/geometry.hpp"
#include "epiloom/random.hpp"

namespace epiloom::patchmatch {

/// A plane as one pixel sees it. Inverse depth is linear in the pixel coordinates, so moving a
/// plane to another pixel, or warping a patch by it, takes a few multiplications.
struct Plane {
  float inverse_depth;
  float per_x, per_y;  ///< Its change for each pixel.

  EPILOOM_HD float at(float dx, float dy) const { return inverse_depth + per_x * dx + per_y * dy; }
  EPILOOM_HD Plane moved(float dx, float dy) const { return {at(dx, dy), per_x, per_y}; }

  /// `ray` is the pixel's, with z = 1.
  EPILOOM_HD static Plane from(float inverse_depth, const Vec3f& normal, const Vec3f& ray,
                               const Pinhole<float>& camera) {
    const float scale = inverse_depth / normal.dot(ray);
    return {inverse_depth, scale * normal.x() / camera.fx_px, scale * normal.y() / camera.fy_px};
  }
  /// Unit, and facing the camera.
  EPILOOM_HD Vec3f normal(const Vec3f& ray, const Pinhole<float>& camera) const {
    const float x = per_x * camera.fx_px / inverse_depth;
    const float y = per_y * camera.fy_px / inverse_depth;
    return -Vec3f(x, y, 1 - x * ray.x() - y * ray.y()).normalized();
  }
  /// In front of the camera, and not seen within about a degree of edge-on.
  EPILOOM_HD bool is_plausible(const Pinhole<float>& camera) const {
    return inverse_depth > 0 &&
           square(per_x) + square(per_y) < square(40 * inverse_depth / camera.fx_px);
  }
};

/// Weighted least squares for the correction that brings a plane nearest to samples around its
/// pixel.
class PlaneFit {
 public:
  /// The plane as it is weighs in with `weight` on its depth and `slope_weight` on its slopes.
  EPILOOM_HD PlaneFit(float weight, float slope_weight)
      : total_(weight), xx_(slope_weight), yy_(slope_weight) {}

  /// `residual` is the sample's inverse depth less the plane's.
  EPILOOM_HD void add(float weight, float dx, float dy, float residual) {
    total_ += weight;
    x_ += weight * dx;
    y_ += weight * dy;
    xx_ += weight * dx * dx;
    xy_ += weight * dx * dy;
    yy_ += weight * dy * dy;
    residual_ += weight * residual;
    residual_x_ += weight * residual * dx;
    residual_y_ += weight * residual * dy;
  }
  EPILOOM_HD float total_weight() const { return total_; }

  EPILOOM_HD Plane corrected(const Plane& plane) const {
    const float mean_x = x_ / total_;
    const float mean_y = y_ / total_;
    const float xx = xx_ - x_ * mean_x;
    const float xy = xy_ - x_ * mean_y;
    const float yy = yy_ - y_ * mean_y;
    const float with_x = residual_x_ - residual_ * mean_x;
    const float with_y = residual_y_ - residual_ * mean_y;
    const float scale = 1 / (xx * yy - xy * xy);
    const float per_x = (yy * with_x - xy * with_y) * scale;
    const float per_y = (xx * with_y - xy * with_x) * scale;
    return {plane.inverse_depth + residual_ / total_ - per_x * mean_x - per_y * mean_y,
            plane.per_x + per_x, plane.per_y + per_y};
  }

 private:
  float total_, xx_, yy_;
  float x_ = 0, y_ = 0, xy_ = 0, residual_ = 0, residual_x_ = 0, residual_y_ = 0;
};

/// The weight of a residual that is given in units of its tolerance (Geman and McClure).
EPILOOM_HD float inlier_weight(float residual) { return 1 / square(1 + square(residual)); }

struct Offset {
  int x, y;

  EPILOOM_HD Offset turned(int quarters) const {
    const Offset odd = (quarters & 1) != 0 ? Offset{-y, x} : *this;
    return (quarters & 2) != 0 ? Offset{-odd.x, -odd.y} : odd;
  }
};

EPILOOM_HD Vec2f pixel_centre(int x, int y) { return {float(x) + 0.5F, float(y) + 0.5F}; }

EPILOOM_HD Vec3f random_vector(Random& random) {
  Vec3f vector;
  for (int i = 0; i < 3; ++i) vector[i] = random.signed_uniform();
  return vector;
}

}  // namespace epiloom::patchmatch
