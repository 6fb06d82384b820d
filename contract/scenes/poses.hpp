#pragma once

#include "epiloom/geometry.hpp"

namespace epiloom {
inline namespace scenes {

inline Rigid3d pose_of(double degrees, const Vec3d& axis, const Vec3d& translation) {
  return {Rotation(Eigen::AngleAxisd(radians(degrees), axis.normalized())), translation};
}

/// The most that the two poses part a point within a unit of the origin, nearly.
inline double distance_between(const Rigid3d& a, const Rigid3d& b) {
  return (a.translation - b.translation).norm() + a.rotation.angularDistance(b.rotation);
}

}  // namespace scenes
}  // namespace epiloom
