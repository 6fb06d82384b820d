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
  constexpr double kStep = 1e-6;
  const Vec2d shown = lens.pinhole.ray(pixel).head<2>();
  Vec2d point = shown;
  for (int iteration = 0; iteration < 50; ++iteration) {  // Newton's method.
    const Vec2d distorted = lens.distort(point);
    Eigen::Matrix2d jacobian;
    for (int axis = 0; axis < 2; ++axis) {
      jacobian.col(axis) = (lens.distort(point + kStep * Vec2d::Unit(axis)) - distorted) / kStep;
    }
    if (!(jacobian.determinant() > 0 && jacobian.trace() > 0)) {
      point *= 0.8;  // Past the fold: go back towards the centre.
    } else if ((distorted - shown).norm() < 1e-12) {
      return point.homogeneous();
    } else {
      point -= jacobian.inverse() * (distorted - shown);
    }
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

Lens<double> Camera::lens() const {
  if (model > CameraModel::opencv && model != CameraModel::full_opencv) {
    throw InputError(fmt::format(
        "camera {} is {}, which cannot be undistorted here; run `colmap image_undistorter` first",
        id, info(model).name));
  }
  const int focals = focal_count(model);
  Lens<double> lens{
      {parameters[0], parameters[focals - 1], parameters[focals], parameters[focals + 1]}};
  std::copy_n(&parameters[focals + 2], lens.distortion.size(), lens.distortion.begin());
  return lens;
}

Pinhole<double> Camera::pinhole(int map_width, int map_height) const {
  const Lens<double> whole = lens();
  if (whole.distorts()) {
    throw InputError(fmt::format("camera {} is {} with distortion; put an `undistort` stage first",
                                 id, info(model).name));
  }
  return whole.pinhole.scaled(double(map_width) / width, double(map_height) / height);
}

}  // namespace epiloom
