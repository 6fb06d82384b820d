#include "pinhole_camera.hpp"

#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "epiloom/image.hpp"
#include "epiloom/lens.hpp"

namespace epiloom::views {
namespace {

constexpr double kMinScale = 0.2;
constexpr double kMaxScale = 2;

/// Where the lens stops being invertible on the way from the principal point to `pixel`, at the
/// latest at `pixel`, as the pinhole of the same focal length sees it.
Vec2d undistort_towards(const Lens<double>& lens, Vec2d pixel) {
  const Vec2d centre(lens.pinhole.cx_px, lens.pinhole.cy_px);
  for (int attempt = 0; attempt < 50; ++attempt, pixel = centre + 0.97 * (pixel - centre)) {
    if (const std::optional<Vec3d> ray = unproject(lens, pixel)) return lens.pinhole.project(*ray);
  }
  throw InputError("its distortion cannot be inverted; are the parameters right?");
}

/// The factor on the image's size along `axis` that keeps both borders inside the photo.
double scale_without_blanks(const Lens<double>& lens, const Eigen::Vector2i& size, int axis) {
  const double centre = axis == 0 ? lens.pinhole.cx_px : lens.pinhole.cy_px;
  const double last = size[axis] - 0.5;
  double low = std::numeric_limits<double>::lowest();
  double high = std::numeric_limits<double>::max();
  for (int along = 0; along < size[1 - axis]; ++along) {
    Vec2d pixel = Vec2d::Constant(along + 0.5);
    pixel[axis] = 0.5;
    low = std::max(low, undistort_towards(lens, pixel)[axis]);
    pixel[axis] = last;
    high = std::min(high, undistort_towards(lens, pixel)[axis]);
  }
  return clamp(min((centre - low) / centre, (high - centre) / (last - centre)), kMinScale,
               kMaxScale);
}

}  // namespace

Camera pinhole_camera(const Camera& camera, std::optional<int> max_image_size) {
  const Lens<double> lens = camera.lens();
  Pinhole<double> pinhole = lens.pinhole;
  Shape shape{camera.width, camera.height};
  if (lens.distorts()) {
    shape = with_context(fmt::format("camera {}", camera.id), [&] {
      const Eigen::Vector2i size(camera.width, camera.height);
      const auto side = [&](int axis) {
        return static_cast<std::uint64_t>(
            std::max(1.0, scale_without_blanks(lens, size, axis) * size[axis]));
      };
      return checked_shape(side(0), side(1));
    });
    pinhole.cx_px *= double(shape.width) / camera.width;
    pinhole.cy_px *= double(shape.height) / camera.height;
  }

  if (const int longer = std::max(shape.width, shape.height);
      longer > max_image_size.value_or(longer)) {
    const auto shrink = [&](int side) {
      return std::max(1, static_cast<int>(std::lround(double(side) * *max_image_size / longer)));
    };
    const Shape small{shrink(shape.width), shrink(shape.height)};
    pinhole =
        pinhole.scaled(double(small.width) / shape.width, double(small.height) / shape.height);
    shape = small;
  }
  return Camera::from(camera.id, pinhole, shape.width, shape.height);
}

}  // namespace epiloom::views
