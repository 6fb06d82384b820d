#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "epiloom/geometry.hpp"

namespace epiloom {

/// COLMAP's camera models, with its ids.
enum class CameraModel : std::int32_t {
  simple_pinhole,
  pinhole,
  simple_radial,
  radial,
  opencv,
  opencv_fisheye,
  full_opencv,
  fov,
  simple_radial_fisheye,
  radial_fisheye,
  thin_prism_fisheye,
  rad_tan_thin_prism_fisheye,
  simple_division,
  division,
  simple_fisheye,
  fisheye,
  eucm,
  equirectangular
};

struct CameraModelInfo {
  std::string_view name;
  int focal_count;      ///< Parameters open with this many focal lengths, then cx and cy.
  int parameter_count;  ///< In all.
};

/// Indexed by id.
std::span<const CameraModelInfo> camera_models();
inline const CameraModelInfo& info(CameraModel model) {
  return camera_models()[static_cast<std::size_t>(model)];
}

/// The pinhole, radial and OpenCV lenses: a rational radial factor and a tangential term.
template <class T>
struct Lens {
  Pinhole<T> pinhole;
  T k1, k2, p1, p2, k3, k4, k5, k6;

  /// From a point on the plane z = 1 to where the lens shows it on that plane.
  EPILOOM_HD Vec2<T> distort(const Vec2<T>& point) const {
    const T u = point.x();
    const T v = point.y();
    const T r2 = u * u + v * v;
    const T radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
    return {u * radial + 2 * p1 * u * v + p2 * (r2 + 2 * u * u),
            v * radial + 2 * p2 * u * v + p1 * (r2 + 2 * v * v)};
  }
  EPILOOM_HD Vec2<T> project(const Vec3<T>& point) const {
    const Vec2<T> shown = distort({point.x() / point.z(), point.y() / point.z()});
    return pinhole.project({shown.x(), shown.y(), T(1)});
  }
  bool distorts() const {
    return k1 != 0 || k2 != 0 || p1 != 0 || p2 != 0 || k3 != 0 || k4 != 0 || k5 != 0 || k6 != 0;
  }
  template <class U>
  Lens<U> cast() const {
    return {pinhole.template cast<U>(), U(k1), U(k2), U(p1), U(p2), U(k3), U(k4), U(k5), U(k6)};
  }
};

/// The point at z = 1 that `lens` shows at `pixel`; none where a strong distortion folds back.
std::optional<Vec3d> unproject(const Lens<double>& lens, const Vec2d& pixel);

struct Camera {
  std::uint32_t id = 0;
  CameraModel model = CameraModel::pinhole;
  int width = 0;
  int height = 0;
  std::array<double, 16> parameters{};  ///< In COLMAP's order; zero past the model's count.

  static Camera from(std::uint32_t id, const Pinhole<double>& pinhole, int width, int height);

  /// Throws `InputError` for a model that `Lens` does not cover.
  Lens<double> lens() const;
  /// The intrinsics of a map of this size that covers the same view. Throws `InputError` if the
  /// camera distorts.
  Pinhole<double> pinhole(int map_width, int map_height) const;
  Pinhole<double> pinhole() const { return pinhole(width, height); }
  std::size_t pixel_count() const { return std::size_t(width) * std::size_t(height); }
};

}  // namespace epiloom
