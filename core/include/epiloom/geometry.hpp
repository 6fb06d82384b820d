#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <cmath>
#include <numbers>

#include "epiloom/host_device.hpp"

namespace epiloom {

// Unaligned, so that their layout does not depend on a plugin's compiler flags.
template <class T>
using Vec2 = Eigen::Matrix<T, 2, 1, Eigen::DontAlign>;
template <class T>
using Vec3 = Eigen::Matrix<T, 3, 1>;
template <class T>
using Mat3 = Eigen::Matrix<T, 3, 3>;
using Vec2f = Vec2<float>;
using Vec2d = Vec2<double>;
using Vec3f = Vec3<float>;
using Vec3d = Vec3<double>;
using Mat3f = Mat3<float>;
using Mat3d = Mat3<double>;
using Rotation = Eigen::Quaternion<double, Eigen::DontAlign>;

/// `matrix * vector` for kernels, where Eigen's own product would go through local memory.
template <class T>
EPILOOM_HD Vec3<T> times(const Mat3<T>& matrix, const Vec3<T>& vector) {
  return matrix.col(0) * vector.x() + matrix.col(1) * vector.y() + matrix.col(2) * vector.z();
}

constexpr double radians(double degrees) { return degrees * std::numbers::pi / 180; }

inline double angle_between_rad(const Vec3d& a, const Vec3d& b) {
  return std::atan2(a.cross(b).norm(), a.dot(b));
}

/// A pose in world coordinates, named `b_from_a`.
struct Rigid3d {
  Rotation rotation = Rotation::Identity();
  Vec3d translation = Vec3d::Zero();

  Vec3d operator*(const Vec3d& point) const { return rotation * point + translation; }
  Rigid3d operator*(const Rigid3d& other) const {
    return {rotation * other.rotation, *this * other.translation};
  }
  Rigid3d inverse() const { return {rotation.conjugate(), rotation.conjugate() * -translation}; }
};

/// A pose for kernels. Compose in double first: floats only hold poses between nearby frames.
struct Rigid3f {
  Mat3f rotation;
  Vec3f translation;

  static Rigid3f from(const Rigid3d& pose) {
    return {pose.rotation.toRotationMatrix().cast<float>(), pose.translation.cast<float>()};
  }
  EPILOOM_HD Vec3f operator*(const Vec3f& point) const {
    return times(rotation, point) + translation;
  }
  EPILOOM_HD Vec3f rotate_back(const Vec3f& vector) const {
    return times<float>(rotation.transpose(), vector);
  }
  EPILOOM_HD Vec3f apply_inverse(const Vec3f& point) const {
    return rotate_back(point - translation);
  }
};

/// Axes: x right, y down, z forward. The centre of the top-left pixel is (0.5, 0.5).
template <class T>
struct Pinhole {
  T fx_px, fy_px, cx_px, cy_px;

  EPILOOM_HD Vec2<T> project(const Vec3<T>& point) const {
    return {fx_px * point.x() / point.z() + cx_px, fy_px * point.y() / point.z() + cy_px};
  }
  /// The point at z = 1 that projects to `pixel`.
  EPILOOM_HD Vec3<T> ray(const Vec2<T>& pixel) const {
    return {(pixel.x() - cx_px) / fx_px, (pixel.y() - cy_px) / fy_px, T(1)};
  }
  EPILOOM_HD Vec3<T> ray_through_centre(int x, int y) const {
    return ray({T(x) + T(0.5), T(y) + T(0.5)});
  }
  Pinhole scaled(T scale_x, T scale_y) const {
    return {fx_px * scale_x, fy_px * scale_y, cx_px * scale_x, cy_px * scale_y};
  }
  Mat3<T> matrix() const { return Mat3<T>{{fx_px, 0, cx_px}, {0, fy_px, cy_px}, {0, 0, 1}}; }
  template <class U>
  Pinhole<U> cast() const {
    return {U(fx_px), U(fy_px), U(cx_px), U(cy_px)};
  }
};

}  // namespace epiloom
