#pragma once

#include "epiloom/camera.hpp"

namespace epiloom {

// The scalar `T` is a float, a double, or a dual number that carries derivatives.

namespace detail {

/// 1 + k[0] r² + k[1] r⁴ + ...
template <class T>
EPILOOM_HD T radial_series(const T* k, int count, const T& r2) {
  T sum(0);
  for (int i = count - 1; i >= 0; --i) sum = (sum + k[i]) * r2;
  return T(1) + sum;
}

template <class T>
EPILOOM_HD Vec2<T> tangential(const T& p1, const T& p2, const Vec2<T>& point) {
  const T twice_uv = T(2) * point.x() * point.y();
  const T r2 = point.squaredNorm();
  return {p1 * twice_uv + p2 * (r2 + T(2) * point.x() * point.x()),
          p2 * twice_uv + p1 * (r2 + T(2) * point.y() * point.y())};
}

/// As far from the centre as the point is from the axis, in radians.
template <class T>
EPILOOM_HD Vec2<T> equidistant(const Vec3<T>& point) {
  using std::atan2, std::sqrt;
  const T r2 = point.x() * point.x() + point.y() * point.y();
  const T scale = r2 > T(1e-12) * point.z() * point.z() ? atan2(sqrt(r2), point.z()) / sqrt(r2)
                                                        : T(1) / point.z();
  return {point.x() * scale, point.y() * scale};
}

/// Where the lens shows a point, in units of the focal length. `k` follows the principal point.
template <class T>
EPILOOM_HD Vec2<T> through_lens(CameraModel model, const T* k, const Vec3<T>& point) {
  using enum CameraModel;
  using std::atan, std::sqrt, std::tan;
  const bool is_fisheye = model == opencv_fisheye || model == simple_fisheye || model == fisheye ||
                          (model >= simple_radial_fisheye && model <= rad_tan_thin_prism_fisheye);
  const Vec2<T> p =
      is_fisheye ? equidistant(point) : Vec2<T>(point.x() / point.z(), point.y() / point.z());
  const T r2 = p.squaredNorm();
  switch (model) {
    case simple_radial:
    case simple_radial_fisheye:
      return p * radial_series(k, 1, r2);
    case radial:
    case radial_fisheye:
      return p * radial_series(k, 2, r2);
    case opencv_fisheye:
      return p * radial_series(k, 4, r2);
    case opencv:
      return p * radial_series(k, 2, r2) + tangential(k[2], k[3], p);
    case full_opencv:
      return p * ((radial_series(k, 2, r2) + k[4] * r2 * r2 * r2) / radial_series(k + 5, 3, r2)) +
             tangential(k[2], k[3], p);
    case thin_prism_fisheye:
      return p * (radial_series(k, 2, r2) + (k[4] + k[5] * r2) * r2 * r2 * r2) +
             tangential(k[2], k[3], p) + Vec2<T>(k[6] * r2, k[7] * r2);
    case rad_tan_thin_prism_fisheye: {
      const Vec2<T> q = p * radial_series(k, 6, r2);
      const T s2 = q.squaredNorm();
      return q + tangential(k[7], k[6], q) +
             Vec2<T>((k[8] + k[9] * s2) * s2, (k[10] + k[11] * s2) * s2);
    }
    case fov: {
      const T omega2 = k[0] * k[0];
      const T gain = omega2 < T(1e-6) ? T(1) + omega2 / T(12) : T(2) * tan(k[0] / T(2)) / k[0];
      const T x2 = r2 * gain * gain * omega2;  // The result is p gain atan(x) / x.
      return p * (gain * (x2 < T(1e-6) ? T(1) - x2 / T(3) : atan(sqrt(x2)) / sqrt(x2)));
    }
    case simple_division:
    case division:
      return p * (T(2) / (T(1) + sqrt(T(1) - T(4) * k[0] * r2)));
    case eucm: {
      const T distance =
          sqrt(k[1] * (point.x() * point.x() + point.y() * point.y()) + point.z() * point.z());
      return Vec2<T>(point.x(), point.y()) / (k[0] * distance + (T(1) - k[0]) * point.z());
    }
    default:
      return p;  // NOLINT(performance-no-automatic-move): it owns nothing.
  }
}

}  // namespace detail

/// How many focal lengths a model's parameters open with; cx and cy follow.
EPILOOM_HD constexpr int focal_count(CameraModel model) {
  using enum CameraModel;
  if (model == equirectangular) return 0;
  return model == simple_pinhole || model == simple_radial || model == radial ||
                 model == simple_radial_fisheye || model == radial_fisheye ||
                 model == simple_division || model == simple_fisheye
             ? 1
             : 2;
}

/// The pixel at which a camera shows a point of its frame; not finite where the model has none.
template <class T>
EPILOOM_HD Vec2<T> project(CameraModel model, const T* parameters, const Vec3<T>& point) {
  using std::atan2, std::sqrt;
  if (model == CameraModel::equirectangular) {
    const T level = sqrt(point.x() * point.x() + point.z() * point.z());
    return {parameters[0] * (T(0.5) + atan2(point.x(), point.z()) / T(2 * std::numbers::pi)),
            parameters[1] * (T(0.5) + atan2(point.y(), level) / T(std::numbers::pi))};
  }
  const int focals = focal_count(model);
  const Vec2<T> shown = detail::through_lens(model, parameters + focals + 2, point);
  return {parameters[0] * shown.x() + parameters[focals],
          parameters[focals - 1] * shown.y() + parameters[focals + 1]};
}

}  // namespace epiloom
