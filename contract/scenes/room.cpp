#include "room.hpp"

#include <random>

namespace epiloom {
inline namespace scenes {

Room::Room(RoomKind kind, unsigned seed) {
  if (kind == RoomKind::plane) {
    rectangles_.push_back({{0, 0, 2}, Mat3d::Identity(), {4, 4}});
    return;
  }
  if (kind == RoomKind::corridor) {
    add_box({0, 0, 3}, {1, 1, 5}, 0, 2);
    return;
  }
  std::mt19937 random(seed);
  const auto near = [&](double value) {
    return value + std::uniform_real_distribution(-0.05, 0.05)(random);
  };
  add_box({0, 0, 1}, {1.6, 1, 2}, 0);
  add_box({near(-0.8), 0.55, near(2.2)}, {0.3, 0.45, 0.25}, near(0.5));
  add_box({near(0.85), 0.4, near(2.4)}, {0.25, 0.6, 0.25}, near(-0.7));
  add_box({near(0.05), 0.75, near(1.8)}, {0.25, 0.25, 0.2}, near(0.9));
  spheres_ = {{{near(-0.6), near(-0.4), near(2)}, 0.3},
              {{near(0.45), near(-0.35), near(1.6)}, 0.2},
              {{near(0), near(0.1), near(2.55)}, 0.3}};
}

void Room::add_box(const Vec3d& centre, const Vec3d& half_size, double yaw_rad, int sides) {
  const Mat3d turn = Eigen::AngleAxisd(yaw_rad, Vec3d::UnitY()).toRotationMatrix();
  for (int axis = 0; axis < sides; ++axis) {
    const int u = (axis + 1) % 3;
    const int v = (axis + 2) % 3;
    Mat3d axes;
    axes << turn.col(u), turn.col(v), turn.col(axis);
    for (const double sign : {-1, 1}) {
      rectangles_.push_back(
          {centre + sign * half_size[axis] * turn.col(axis), axes, {half_size[u], half_size[v]}});
    }
  }
}

double Room::cast(const Vec3d& origin, const Vec3d& direction) const {
  double nearest = INFINITY;
  for (const auto& [centre, axes, half_sides] : rectangles_) {
    const double along = axes.col(2).dot(centre - origin) / axes.col(2).dot(direction);
    if (!(along > 0 && along < nearest)) continue;
    const Vec3d offset = origin + along * direction - centre;
    if (std::abs(axes.col(0).dot(offset)) <= half_sides.x() &&
        std::abs(axes.col(1).dot(offset)) <= half_sides.y()) {
      nearest = along;
    }
  }
  for (const auto& [centre, radius] : spheres_) {
    const double closest = direction.dot(centre - origin) / direction.squaredNorm();
    const double inside = radius * radius - (origin + closest * direction - centre).squaredNorm();
    if (inside < 0) continue;
    const double along = closest - std::sqrt(inside / direction.squaredNorm());
    if (along > 0) nearest = std::min(nearest, along);
  }
  return nearest;
}

RoomFrame Room::render_depth(const DepthCamera& camera, Shape shape,
                             const Rigid3d& world_from_camera, const RoomNoise& noise) const {
  const Stream stream;
  RoomFrame frame{{{stream, shape}}, {stream, shape}};
  std::mt19937 random(noise.seed);
  std::normal_distribution gaussian;
  const auto [fx, fy, cx, cy] = camera.pinhole;
  const Vec3d& origin = world_from_camera.translation;
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const Vec3d ray =
          world_from_camera.rotation * Vec3d((x + 0.5 - cx) / fx, (y + 0.5 - cy) / fy, 1);
      const double z = cast(origin, ray);
      const double units = (z + noise.sigma_m * gaussian(random)) * camera.units_per_metre + 0.5;
      const bool is_seen = units >= 1 && units < 65536;
      frame.depth.depth.writable()(x, y) = is_seen ? static_cast<std::uint16_t>(units) : 0;
      frame.color.writable()(x, y) =
          is_seen ? Color::from(room_color(origin + z * ray).cast<float>()) : Color{};
    }
  }
  return frame;
}

double Room::distance(const Vec3d& point) const {
  double nearest = INFINITY;
  for (const auto& [centre, axes, half_sides] : rectangles_) {
    const Vec3d beyond =
        (axes.transpose() * (point - centre)).cwiseAbs() - Vec3d(half_sides.x(), half_sides.y(), 0);
    nearest = std::min(nearest, beyond.cwiseMax(0).norm());
  }
  for (const auto& [centre, radius] : spheres_) {
    nearest = std::min(nearest, std::abs((point - centre).norm() - radius));
  }
  return nearest;
}

std::vector<SurfacePoint> Room::surface_points(int count, const RoomNoise& noise) const {
  std::vector<double> areas;
  areas.reserve(rectangles_.size() + spheres_.size());
  for (const Rectangle& rectangle : rectangles_) areas.push_back(4 * rectangle.half_sides.prod());
  for (const Sphere& sphere : spheres_) {
    areas.push_back(4 * std::numbers::pi * sphere.radius * sphere.radius);
  }
  std::mt19937 random(noise.seed);
  std::discrete_distribution<std::size_t> surface(areas.begin(), areas.end());
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::normal_distribution gaussian;

  std::vector<SurfacePoint> points(count);
  for (auto& [position, normal] : points) {
    if (const std::size_t index = surface(random); index < rectangles_.size()) {
      const auto& [centre, axes, half_sides] = rectangles_[index];
      position = centre + axes * Vec3d{uniform(random) * half_sides.x(),
                                       uniform(random) * half_sides.y(), 0};
      normal = axes.col(2);
    } else {
      const auto& [centre, radius] = spheres_[index - rectangles_.size()];
      normal = Vec3d{gaussian(random), gaussian(random), gaussian(random)}.normalized();
      position = centre + radius * normal;
    }
    position += noise.sigma_m * gaussian(random) * normal;
  }
  return points;
}

Vec3d room_color(const Vec3d& point) {
  const Vec3d phases{3 * point.x() + point.y(), 3 * point.y() + point.z() + 1,
                     3 * point.z() + point.x() + 2};
  return 128 + 100 * phases.array().sin();
}

DepthCamera room_camera(Shape shape) {
  const double focal_px = 0.8 * shape.width;
  return {{focal_px, 1.01 * focal_px, 0.49 * shape.width, 0.52 * shape.height}, 5000};
}

Rigid3d room_pose(int frame) {
  const auto wave = [frame](double amplitude, double pace) {
    return amplitude * std::sin(pace * frame);
  };
  const Vec3d turn{wave(0.06, 0.11), wave(0.15, 0.09), wave(0.05, 0.13)};
  return {Rotation(Eigen::AngleAxisd(turn.norm(), turn.normalized())),
          {wave(0.25, 0.07), wave(0.1, 0.1), wave(0.2, 0.06)}};
}

}  // namespace scenes
}  // namespace epiloom
