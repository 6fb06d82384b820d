#include "faces.hpp"

#include "epiloom/error.hpp"
#include "epiloom/image.hpp"

namespace epiloom::views {
namespace {

constexpr double kSplitAngleRad = radians(75);
constexpr double kFaceHalfAngleRad = radians(50);
/// Lenses that see farther from their axis fit their whole image circle into the photo.
constexpr double kWidestCroppedCircleRad = radians(110);

Vec3d off_axis(double angle_rad, double azimuth_rad) {
  return {std::sin(angle_rad) * std::cos(azimuth_rad), std::sin(angle_rad) * std::sin(azimuth_rad),
          std::cos(angle_rad)};
}

/// The angle from the axis at which the lens folds back, or its image circle ends.
double reach_rad(const Camera& camera) {
  constexpr double kStepRad = radians(0.1);
  const Lens<double> lens = camera.lens();
  if (!lens.distorts()) return radians(90);
  const Pinhole<double> pinhole = lens.pinhole();
  double reach = radians(180);
  for (int eighth = 0; eighth < 8; ++eighth) {
    const Vec3d outwards = off_axis(radians(90), radians(45) * eighth);
    const Mat3d turn(Eigen::AngleAxisd(kStepRad, Vec3d::UnitZ().cross(outwards)));
    Vec3d ray = Vec3d::UnitZ();
    double last_radius = 0;
    for (int step = 0; step * kStepRad < reach; ++step) {
      ray = turn * ray;
      const Vec2d pixel = lens.project(ray);
      const double radius = pinhole.ray(pixel).head<2>().dot(outwards.head<2>());
      const bool inside =
          pixel.minCoeff() >= 0 && pixel.x() <= camera.width && pixel.y() <= camera.height;
      if (!(radius > last_radius) || (!inside && step * kStepRad > kWidestCroppedCircleRad)) {
        reach = step * kStepRad;
      }
      last_radius = radius;
    }
  }
  return reach;
}

Sight sight_of(const Camera& camera) {
  const bool all_round = camera.model == CameraModel::equirectangular;
  return {camera.lens().cast<float>(), all_round ? -2.F : float(std::cos(reach_rad(camera))),
          Vec2f::Zero(), Vec2f(float(camera.width), float(camera.height))};
}

bool is_very_wide(const Sight& sight) {
  for (int degrees = 0; degrees < 360; ++degrees) {
    if (sight.shows(off_axis(kSplitAngleRad, radians(degrees)).cast<float>())) return true;
  }
  return false;
}

/// The region of interest, in whole pixels.
struct Region {
  Eigen::Vector2i first, end;

  Region(const Camera& camera, const Framing& framing) {
    const Eigen::Array2i size(camera.width, camera.height);
    const auto pixels = [&](const Vec2d& fraction) -> Eigen::Array2i {
      return (fraction.array() * size.cast<double>()).round().cast<int>();
    };
    first = pixels(framing.roi_min).min(size - 1);
    end = pixels(framing.roi_max).max(first.array() + 1);
  }
};

/// The last point at z = 1 that the lens shows on the way from the principal point to `pixel`.
Vec3d unproject_towards(const Lens<double>& lens, Vec2d pixel) {
  const Vec2d centre = lens.project(Vec3d::UnitZ());
  for (int attempt = 0; attempt < 100; ++attempt, pixel = centre + 0.97 * (pixel - centre)) {
    const std::optional<Vec3d> ray = unproject(lens, pixel);
    if (ray && ray->z() > 0) return *ray / ray->z();
  }
  throw InputError("its distortion cannot be inverted; are the parameters right?");
}

/// The factor on the region's size along `axis`: from the one that leaves no pixel blank to the one
/// that takes in the photo's whole border. `pinhole` is the region's.
double scale_along(int axis, const Camera& camera, const Region& region,
                   const Pinhole<double>& pinhole, const Framing& framing) {
  const Lens<double> lens = camera.lens();
  const Vec2d centre(pinhole.cx_px, pinhole.cy_px);
  const double photo_side = axis == 0 ? camera.width : camera.height;
  const double region_side = region.end[axis] - region.first[axis];
  double tightest = -std::numeric_limits<double>::infinity();
  double loosest = std::numeric_limits<double>::infinity();
  for (const auto& [border, edge] : {std::pair{0.5, 0.0}, {photo_side - 0.5, region_side - 0.5}}) {
    for (int along = region.first[1 - axis]; along < region.end[1 - axis]; ++along) {
      Vec2d pixel = Vec2d::Constant(along + 0.5);
      pixel[axis] = border;
      const double reached = pinhole.project(unproject_towards(lens, pixel))[axis];
      const double zoom = (edge - centre[axis]) / (reached - centre[axis]);
      tightest = std::max(tightest, zoom);
      loosest = std::min(loosest, zoom);
    }
  }
  return clamp(1 / std::lerp(tightest, loosest, framing.blank_pixels), framing.min_scale,
               framing.max_scale);
}

Camera sized_camera(const Pinhole<double>& pinhole, const Vec2d& size) {
  const auto side = [](double pixels) { return std::uint64_t(clamp(pixels, 1.0, 1e18)); };
  const Shape shape = checked_shape(side(size.x()), side(size.y()));
  return Camera::from(0, pinhole, shape.width, shape.height);
}

Camera single_face(const Camera& camera, const Region& region, const Framing& framing) {
  Pinhole<double> pinhole = camera.lens().pinhole();
  pinhole.cx_px -= region.first.x();
  pinhole.cy_px -= region.first.y();
  const Vec2d size = (region.end - region.first).cast<double>();
  if (!camera.lens().distorts() && size == Vec2d(camera.width, camera.height)) {
    return sized_camera(pinhole, size);
  }
  const Vec2d scale(scale_along(0, camera, region, pinhole, framing),
                    scale_along(1, camera, region, pinhole, framing));
  const Vec2d scaled = size.cwiseProduct(scale).array().floor().max(1);
  pinhole.cx_px *= scaled.x() / size.x();
  pinhole.cy_px *= scaled.y() / size.y();
  return sized_camera(pinhole, scaled);
}

/// A face before it is shrunk.
struct Outline {
  Camera camera;
  Rotation face_from_photo = Rotation::Identity();
  std::string_view name;
};

/// The faces of a cube, a little wider, each cropped to what the photo shows in it. One that shows
/// nothing but what its neighbours do is left out.
std::vector<Outline> cube_faces(const Sight& sight, double focal_px) {
  const auto turned = [](double degrees, const Vec3d& axis) {
    return Rotation(Eigen::AngleAxisd(radians(degrees), axis));
  };
  const auto sides =
      std::to_array<std::pair<std::string_view, Rotation>>({{"front", Rotation::Identity()},
                                                            {"left", turned(90, Vec3d::UnitY())},
                                                            {"right", turned(-90, Vec3d::UnitY())},
                                                            {"up", turned(-90, Vec3d::UnitX())},
                                                            {"down", turned(90, Vec3d::UnitX())},
                                                            {"back", turned(180, Vec3d::UnitY())}});
  constexpr int kCells = 32;  // From the middle to the edge.
  const double half = std::tan(kFaceHalfAngleRad);
  const Eigen::AlignedBox2d whole(Vec2d::Constant(-half), Vec2d::Constant(half));
  const Vec2d cell = Vec2d::Constant(half / kCells);

  std::vector<Outline> faces;
  for (const auto& [name, face_from_photo] : sides) {
    const Mat3f photo_from_face = face_from_photo.conjugate().toRotationMatrix().cast<float>();
    Eigen::AlignedBox2d shown;
    bool needed = faces.empty();
    for (int row = -kCells; row <= kCells; ++row) {
      for (int column = -kCells; column <= kCells; ++column) {
        const Vec2d spot = cell.cwiseProduct(Vec2d(column, row));
        if (!sight.shows(photo_from_face * Vec3f(float(spot.x()), float(spot.y()), 1))) continue;
        shown.extend(spot - cell).extend(spot + cell);
        needed = needed || spot.cwiseAbs().maxCoeff() < 1 / half + cell.x();
      }
    }
    if (!needed) continue;
    shown = shown.isEmpty() ? whole : shown.intersection(whole);
    const Vec2d centre = -focal_px * shown.min();
    faces.push_back({sized_camera({focal_px, focal_px, centre.x(), centre.y()},
                                  (focal_px * shown.sizes()).array().ceil()),
                     face_from_photo, name});
  }
  return faces;
}

Camera shrunk(const Camera& camera, std::optional<int> max_image_size) {
  const int longer = std::max(camera.width, camera.height);
  if (!max_image_size || longer <= *max_image_size) return camera;
  const auto shrink = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(double(side) * *max_image_size / longer)));
  };
  const Shape small{shrink(camera.width), shrink(camera.height)};
  return Camera::from(0, camera.pinhole(small.width, small.height), small.width, small.height);
}

bool has_blank_border(const Warp& warp, const Camera& camera) {
  for (int x = 0; x < camera.width; ++x) {
    if (warp.is_blank(x, 0) || warp.is_blank(x, camera.height - 1)) return true;
  }
  for (int y = 0; y < camera.height; ++y) {
    if (warp.is_blank(0, y) || warp.is_blank(camera.width - 1, y)) return true;
  }
  return false;
}

}  // namespace

std::vector<Face> faces_of(const Camera& camera, const Framing& framing) {
  const Lens<double> lens = camera.lens();
  const double focal_px = lens.pinhole().fx_px;
  const Region region(camera, framing);
  const bool is_cropped = region.end - region.first != Eigen::Vector2i(camera.width, camera.height);
  Sight sight = sight_of(camera);
  const bool split = framing.split && lens.distorts() && is_very_wide(sight);
  if (split) {
    sight.lowest = region.first.cast<float>();
    sight.highest = region.end.cast<float>();
  }
  std::vector<Face> faces;
  for (const auto& [full_size, face_from_photo, name] :
       split ? cube_faces(sight, focal_px)
             : std::vector{Outline{single_face(camera, region, framing)}}) {
    const Camera small = shrunk(full_size, framing.max_image_size);
    const Pinhole<double> pinhole = small.pinhole();
    const Mat3d ray_from_pixel = face_from_photo.conjugate() * pinhole.matrix().inverse();
    Warp warp{sight, ray_from_pixel.cast<float>(),
              static_cast<int>(std::ceil(focal_px / pinhole.fx_px - 0.01)), true};
    // What is cut from a panorama may lie in the middle of a face.
    warp.may_be_blank = (split && is_cropped) || has_blank_border(warp, small);
    const bool is_the_photo = !lens.distorts() && !is_cropped && small.width == camera.width &&
                              small.height == camera.height;
    faces.push_back({small, face_from_photo, name, warp, is_the_photo});
  }
  return faces;
}

}  // namespace epiloom::views
