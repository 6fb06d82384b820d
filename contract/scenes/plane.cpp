#include "plane.hpp"

#include <array>

namespace epiloom {
inline namespace scenes {
namespace {

constexpr double kFocalPerWidth = 1.1;

double height_over_plane(const Vec3d& point) {
  return point.z() - (4 + 0.3 * point.x() + 0.2 * point.y());
}

/// They stand 0.5 apart, roll a little, and look at (0, 0, 4).
View place_view(int index, int count) {
  const Vec3d centre(0.5 * (index - 0.5 * (count - 1)), 0.15 * (index % 2), 0.05 * (index % 3));
  const Rotation aim = Rotation::FromTwoVectors(Vec3d::UnitZ(), Vec3d(0, 0, 4) - centre);
  const Rotation camera_from_world =
      (aim * Rotation(Eigen::AngleAxisd(0.04 * index, Vec3d::UnitZ()))).conjugate();
  View view{.id = static_cast<std::uint32_t>(10 + 3 * index),
            .name = std::to_string(index) + ".png",
            .camera_from_world = {camera_from_world, camera_from_world * -centre},
            .depth_range = {2.5, 6.5}};
  for (int other = 0; other < count; ++other) {
    if (other != index) view.sources.push_back(other);
  }
  return view;
}

/// The direction, with z = 1, that a SIMPLE_RADIAL camera shows at the centre of a pixel.
Vec3d direction_of(const PlaneOptions& options, int x, int y) {
  const double u = (x + 0.5 - options.width / 2.0) / (kFocalPerWidth * options.width);
  const double v = (y + 0.5 - options.height / 2.0) / (kFocalPerWidth * options.width);
  double scale = 1;
  for (int i = 0; i < 30; ++i) scale = 1 / (1 + options.radial * scale * scale * (u * u + v * v));
  return {scale * u, scale * v, 1};
}

void render_view(const PlaneOptions& options, const View& view, SceneData& scene) {
  const Stream stream;
  const Shape shape{options.width, options.height};
  const Photo photo(stream, shape);
  const DepthMap map{{stream, shape}, {stream, Shape{shape.width, shape.height, 3}}};
  const Vec3f normal = (view.camera_from_world.rotation * plane_normal()).cast<float>();
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const Vec3d point = hit_plane(view, direction_of(options, x, y));
      photo.writable()(x, y) = Color::from(plane_color(point).cast<float>());
      map.depth.writable()(x, y) = static_cast<float>((view.camera_from_world * point).z());
      store_vector(map.normals.writable(), x, y, normal);
    }
  }
  scene.photos.push_back(photo);
  scene.truth.push_back(map);
}

/// A grid of points that every view sees.
void add_sparse_points(const PlaneOptions& options, Model& model) {
  for (int index = 0; index < 35; ++index) {
    const std::div_t cell = std::div(index, 7);
    const double x = 0.4 * (cell.rem - 3);
    const double y = 0.4 * (cell.quot - 2);
    SparsePoint point{.id = 100U + index, .position = {x, y, 4 + 0.3 * x + 0.2 * y}};
    for (int i = 0; i < model.view_count(); ++i) {
      View& view = model.views[i];
      const Vec2d ideal = (view.camera_from_world * point.position).hnormalized();
      const Vec2d shown = ideal * (1 + options.radial * ideal.squaredNorm());
      point.track.push_back({i, static_cast<std::uint32_t>(view.keypoints.size())});
      view.keypoints.push_back(
          {kFocalPerWidth * options.width * shown + Vec2d(options.width, options.height) / 2,
           point.id});
    }
    model.points.push_back(point);
  }
}

}  // namespace

SceneData plane_scene(const PlaneOptions& options) {
  SceneData scene;
  Model& model = scene.model;
  model.cameras.push_back(
      {1,
       options.radial == 0 ? CameraModel::simple_pinhole : CameraModel::simple_radial,
       options.width,
       options.height,
       {kFocalPerWidth * options.width, options.width / 2.0, options.height / 2.0,
        options.radial}});
  for (int index = 0; index < options.views; ++index) {
    render_view(options, model.views.emplace_back(place_view(index, options.views)), scene);
  }
  add_sparse_points(options, model);
  for (SparsePoint& point : model.points) point.position += options.offset;
  for (View& view : model.views) {
    view.camera_from_world.translation -= view.camera_from_world.rotation * options.offset;
  }
  return scene;
}

double distance_from_plane(const Vec3d& point) {
  return std::abs(height_over_plane(point)) / std::sqrt(1.13);
}

Vec3d plane_normal() { return Vec3d(0.3, 0.2, -1) / std::sqrt(1.13); }

Vec3d plane_color(const Vec3d& point) {
  // Directions a golden angle apart, so that the pattern does not repeat.
  static const auto kWaves = [] {
    std::array<std::array<double, 2>, 12> waves{};
    for (int i = 0; i < std::ssize(waves); ++i) {
      waves[i] = {(6 + 1.5 * i) * std::cos(2.4 * i), (6 + 1.5 * i) * std::sin(2.4 * i)};
    }
    return waves;
  }();
  const double x = point.x();
  const double y = point.y();
  double grey = 0;
  for (const auto& [along_x, along_y] : kWaves) {
    grey += 8 * std::sin(along_x * x + along_y * y + along_x);
  }
  return {150 + grey, 128 + grey, 105 + grey};
}

Vec3d hit_plane(const View& view, const Vec3d& direction) {
  const Vec3d centre = view.centre();
  const Vec3d ray = view.camera_from_world.rotation.conjugate() * direction;
  return centre - ray * height_over_plane(centre) / Vec3d(-0.3, -0.2, 1).dot(ray);
}

}  // namespace scenes
}  // namespace epiloom
