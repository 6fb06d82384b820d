#pragma once

#include "epiloom/loss.hpp"
#include "epiloom/projection.hpp"

// The cost of a `BundleProblem`, for every solver and back end.

namespace epiloom {

/// A pose as its rotation and its centre, which keeps the two apart far from the origin.
template <class T>
struct Placement {
  Mat3<T> from_world;
  Vec3<T> centre;

  /// Of a sensor that has the placement `in_rig` in the frame of this one.
  EPILOOM_HD Placement carrying(const Placement& in_rig) const {
    Placement sensor{{}, centre + times<T>(from_world.transpose(), in_rig.centre)};
    for (int i = 0; i < 3; ++i)
      sensor.from_world.col(i) = times<T>(in_rig.from_world, from_world.col(i));
    return sensor;
  }
};

inline Placement<double> to_placement(const Rigid3d& pose) {
  return {pose.rotation.toRotationMatrix(), pose.inverse().translation};
}
inline Rigid3d to_pose(const Placement<double>& placement) {
  const Rotation rotation = Rotation(placement.from_world).normalized();
  return {rotation, rotation * -placement.centre};
}

/// When a rolling shutter exposed a row, in seconds after the middle one.
EPILOOM_HD double row_time_s(double readout_s, int height, double y_px) {
  return readout_s == 0 ? 0 : readout_s * (y_px / height - 0.5);
}

/// A point in the frame of a camera that has moved at `velocity` for `time_s`.
template <class T>
EPILOOM_HD Vec3<T> in_camera(const Placement<T>& camera, const Vec3<T>& velocity, const T& time_s,
                             const Vec3<T>& point) {
  return times<T>(camera.from_world, point - camera.centre - velocity * time_s);
}

/// Predicted less observed, in pixels; the short way round a panorama.
template <class T>
EPILOOM_HD Vec2<T> reprojection_residual(CameraModel model, const T* parameters,
                                         const Vec3<T>& point_in_camera, double x_px, double y_px) {
  Vec2<T> residual = project(model, parameters, point_in_camera) - Vec2<T>(T(x_px), T(y_px));
  if (model == CameraModel::equirectangular) {
    if (residual.x() > parameters[0] / T(2)) residual.x() -= parameters[0];
    if (residual.x() < -parameters[0] / T(2)) residual.x() += parameters[0];
  }
  return residual;
}

}  // namespace epiloom
