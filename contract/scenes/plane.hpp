#pragma once

#include "epiloom/collections.hpp"

// The textured plane z = 4 + 0.3 x + 0.2 y, seen from a row of cameras near z = 0. It is ray-cast
// in doubles, without the product's camera code, so it is the truth that tests compare with.

namespace epiloom {
inline namespace scenes {

/// A scene in host memory.
struct SceneData {
  Model model;
  std::vector<Photo> photos;
  std::vector<DepthMap> truth;  ///< Exact; empty if the stage has none.
};

struct PlaneOptions {
  int views = 4;
  int width = 101;  ///< Odd, like the height, so that blocks of GPU threads are partly filled.
  int height = 75;
  double radial = 0;  ///< Other than 0, the camera is SIMPLE_RADIAL with this coefficient.
  Vec3d offset = Vec3d::Zero();  ///< Moves the whole world.
};

/// Views are named `0.png`, `1.png` and so on. Each has all others as sources, and exact maps.
SceneData plane_scene(const PlaneOptions& options = {});

/// For a point of the world without an offset.
double distance_from_plane(const Vec3d& point);
Vec3d plane_normal();
/// From 0 to 255. No wave in it is shorter than six pixels of the default camera.
Vec3d plane_color(const Vec3d& point);
/// Where the ray through `direction`, in the view's frame, meets the plane without an offset.
Vec3d hit_plane(const View& view, const Vec3d& direction);

}  // namespace scenes
}  // namespace epiloom
