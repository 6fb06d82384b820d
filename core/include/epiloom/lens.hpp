#pragma once

#include <algorithm>
#include <optional>

#include "epiloom/projection.hpp"

namespace epiloom {

/// The lenses that can be undistorted: FULL_OPENCV, and the models that are special cases of it.
template <class T>
struct Lens {
  Pinhole<T> pinhole;
  std::array<T, 8> distortion;  ///< k1 k2 p1 p2 k3 k4 k5 k6

  /// From a point on the plane z = 1 to where the lens shows it on that plane.
  EPILOOM_HD Vec2<T> distort(const Vec2<T>& point) const {
    return detail::through_lens<T>(CameraModel::full_opencv, distortion.data(),
                                   {point.x(), point.y(), T(1)});
  }
  EPILOOM_HD Vec2<T> project(const Vec3<T>& point) const {
    const Vec2<T> shown = distort({point.x() / point.z(), point.y() / point.z()});
    return pinhole.project({shown.x(), shown.y(), T(1)});
  }
  bool distorts() const { return distortion != std::array<T, 8>{}; }
  template <class U>
  Lens<U> cast() const {
    Lens<U> lens{pinhole.template cast<U>()};
    std::copy(distortion.begin(), distortion.end(), lens.distortion.begin());
    return lens;
  }
};

/// The point at z = 1 that `lens` shows at `pixel`; none where a strong distortion folds back.
std::optional<Vec3d> unproject(const Lens<double>& lens, const Vec2d& pixel);

}  // namespace epiloom
