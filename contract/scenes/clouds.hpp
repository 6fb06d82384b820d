#pragma once

#include "epiloom/registration.hpp"
#include "poses.hpp"
#include "room.hpp"

namespace epiloom {
inline namespace scenes {

/// Points on the furnished room, with their normals. The seed chooses the points and their noise.
inline PointCloud room_cloud(int count, unsigned seed, const Rigid3d& cloud_from_room) {
  const Stream host;
  PointCloud cloud{.points = {host, {count}}, .normals = {host, {count}}};
  int index = 0;
  for (const auto& [position, normal] : Room().surface_points(count, {0.002, seed})) {
    cloud.points.writable()[index] = (cloud_from_room * position).cast<float>();
    cloud.normals.writable()[index++] = (cloud_from_room.rotation * normal).cast<float>();
  }
  return cloud;
}

/// How far apart two clouds of the room start.
inline Rigid3d room_motion() { return pose_of(4, {1, -2, 0.5}, {0.08, -0.04, 0.06}); }

}  // namespace scenes
}  // namespace epiloom
