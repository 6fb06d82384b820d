#pragma once

#include <vector>

#include "epiloom/rgbd.hpp"

// A room of rectangles and spheres, in metres, with y down. It is ray-cast in doubles, without the
// product's camera code, so it is the truth that tests compare with.

namespace epiloom {
inline namespace scenes {

enum class RoomKind : std::uint8_t {
  furnished,  ///< x within ±1.6, y within ±1, z from -1 to 3; three boxes and three spheres.
  plane,      ///< z = 2, with x and y within ±4.
  corridor    ///< x and y within ±1, z from -2 to 8, open at both ends.
};

struct SurfacePoint {
  Vec3d position;
  Vec3d normal;  ///< Unit, of either sign.
};

struct RoomFrame {
  DepthFrame depth;  ///< In host memory, like the colour.
  Image<Color> color;
};

/// Gaussian. The same seed gives the same errors.
struct RoomNoise {
  double sigma_m = 0;
  unsigned seed = 0;
};

class Room {
 public:
  /// The seed moves and turns the furniture.
  explicit Room(RoomKind kind = RoomKind::furnished, unsigned seed = 1);

  /// Through the centres of the pixels, with noise along z. A ray that hits nothing gives 0.
  RoomFrame render_depth(const DepthCamera& camera, Shape shape, const Rigid3d& world_from_camera,
                         const RoomNoise& noise = {}) const;
  /// From the nearest surface, seen or not.
  double distance(const Vec3d& point) const;
  /// Evenly spread, with noise along the normal. The noise's seed also chooses the points.
  std::vector<SurfacePoint> surface_points(int count, const RoomNoise& noise = {}) const;

 private:
  struct Rectangle {
    Vec3d centre;
    Mat3d axes;  ///< Two sides and the normal.
    Vec2d half_sides;
  };
  struct Sphere {
    Vec3d centre;
    double radius;
  };

  /// `sides` is how many of the axes x, y and z get their two faces.
  void add_box(const Vec3d& centre, const Vec3d& half_size, double yaw_rad, int sides = 3);
  /// The first positive multiple of `direction` that hits; infinite if none does.
  double cast(const Vec3d& origin, const Vec3d& direction) const;

  std::vector<Rectangle> rectangles_;
  std::vector<Sphere> spheres_;
};

/// From 0 to 255, and smooth: no wave in it is shorter than a metre.
Vec3d room_color(const Vec3d& point);
/// About 64 degrees wide, off centre, with 5000 units a metre.
DepthCamera room_camera(Shape shape);
/// `world_from_camera` of a hand-held camera that starts at the identity, stays within 0.4 m of it,
/// and moves by up to 25 mm and 1 degree a frame.
Rigid3d room_pose(int frame);

}  // namespace scenes
}  // namespace epiloom
