#include "epiloom/camera.hpp"

#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "epiloom/lens.hpp"

namespace epiloom {

std::span<const CameraModelInfo> camera_models() {
  static constexpr auto kModels = std::to_array<CameraModelInfo>({
      {"SIMPLE_PINHOLE", 3},
      {"PINHOLE", 4},
      {"SIMPLE_RADIAL", 4},
      {"RADIAL", 5},
      {"OPENCV", 8},
      {"OPENCV_FISHEYE", 8},
      {"FULL_OPENCV", 12},
      {"FOV", 5},
      {"SIMPLE_RADIAL_FISHEYE", 4},
      {"RADIAL_FISHEYE", 5},
      {"THIN_PRISM_FISHEYE", 12},
      {"RAD_TAN_THIN_PRISM_FISHEYE", 16},
      {"SIMPLE_DIVISION", 4},
      {"DIVISION", 5},
      {"SIMPLE_FISHEYE", 3},
      {"FISHEYE", 4},
      {"EUCM", 6},
      {"EQUIRECTANGULAR", 2},
  });
  return kModels;
}

std::optional<Vec3d> unproject(const Lens<double>& lens, const Vec2d& pixel) {
  const Pinhole<double> pinhole = lens.pinhole();
  const Vec2d target = pinhole.ray(pixel).head<2>();
  if (lens.model == CameraModel::equirectangular) {  // At its poles there is no slope to follow.
    return Vec3d(std::cos(target.y()) * std::sin(target.x()), std::sin(target.y()),
                 std::cos(target.y()) * std::cos(target.x()));
  }
  // Newton's method on the stereographic plane, which holds every direction but straight back.
  const auto direction = [](const Vec2d& spot) {
    return Vec3d(spot.x(), spot.y(), 1 - spot.squaredNorm() / 4);
  };
  const Vec2d per_px(1 / pinhole.fx_px, 1 / pinhole.fy_px);
  const auto miss_at = [&](const Vec2d& spot) -> Vec2d {
    return (lens.project(direction(spot)) - pixel).cwiseProduct(per_px);
  };
  constexpr double kNudge = 1e-7;
  const double tolerance = 1e-12 * (1 + target.squaredNorm());
  Vec2d best = Vec2d::Zero();
  double least_miss = INFINITY;
  Vec2d step = 2 * target / (1 + std::sqrt(1 + target.squaredNorm()));  // To the pinhole's ray.
  for (int iteration = 0; iteration < 60; ++iteration) {
    const Vec2d spot = best + step;
    const Vec2d miss = miss_at(spot);
    Eigen::Matrix2d slope;
    for (int axis = 0; axis < 2; ++axis) {
      slope.col(axis) = (miss_at(spot + kNudge * Vec2d::Unit(axis)) - miss) * (1 / kNudge);
    }
    if (!(slope.determinant() > 0 && slope.trace() > 0 && miss.norm() < least_miss)) {
      step /= 2;  // Past the fold, or too far.
      continue;
    }
    best = spot;
    least_miss = miss.norm();
    step = -slope.inverse() * miss;
    if (least_miss < tolerance) return direction(best + step).normalized();
  }
  return std::nullopt;
}

Camera Camera::from(std::uint32_t id, const Pinhole<double>& pinhole, int width, int height) {
  return {id,
          CameraModel::pinhole,
          width,
          height,
          {pinhole.fx_px, pinhole.fy_px, pinhole.cx_px, pinhole.cy_px}};
}

Lens<double> Camera::lens() const { return {model, parameters}; }

Pinhole<double> Camera::pinhole(int map_width, int map_height) const {
  const Lens<double> whole = lens();
  if (whole.distorts()) {
    throw InputError(fmt::format("camera {} is {} with distortion; put an `undistort` stage first",
                                 id, info(model).name));
  }
  return whole.pinhole().scaled(double(map_width) / width, double(map_height) / height);
}

}  // namespace epiloom
