#pragma once

#include <array>
#include <cstdint>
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
  int parameter_count;
};

/// Indexed by id.
std::span<const CameraModelInfo> camera_models();
inline const CameraModelInfo& info(CameraModel model) {
  return camera_models()[static_cast<std::size_t>(model)];
}

template <class T>
struct Lens;

struct Camera {
  std::uint32_t id = 0;
  CameraModel model = CameraModel::pinhole;
  int width = 0;
  int height = 0;
  std::array<double, 16> parameters{};  ///< In COLMAP's order; zero past the model's count.

  static Camera from(std::uint32_t id, const Pinhole<double>& pinhole, int width, int height);

  /// For projecting and unprojecting, in any model.
  Lens<double> lens() const;
  /// The intrinsics of a map of this size that covers the same view. Throws `InputError` if the
  /// camera distorts.
  Pinhole<double> pinhole(int map_width, int map_height) const;
  Pinhole<double> pinhole() const { return pinhole(width, height); }
  std::size_t pixel_count() const { return std::size_t(width) * std::size_t(height); }
};

}  // namespace epiloom
