#pragma once

#include <map>

#include "scenes/room.hpp"

// Depth frames, clouds and poses as files, for the tests that run the program.

namespace epiloom::test {

/// A frame's timestamp in `depth.txt`. Its colour image is 11 ms later.
std::string tum_timestamp(int frame);
/// Writes `depth/`, `rgb/`, both lists and `camera.json`.
void write_tum_folder(const fs::path& folder, const DepthCamera& camera,
                      const std::vector<RoomFrame>& frames);
/// The first frames along `room_pose`, by `room_camera`, with a millimetre of noise.
std::vector<RoomFrame> room_frames(const Room& room, Shape shape, int count);

/// `world_from_camera` by timestamp.
std::map<std::string, Rigid3d> read_trajectory(const fs::path& path);

/// As ASCII PLY, moved by `pose`, with the room's colours.
void write_surface_points(const fs::path& path, const std::vector<SurfacePoint>& points,
                          const Rigid3d& pose, bool with_normals = false);
void write_transform(const fs::path& path, const Rigid3d& pose);
Rigid3d read_transform(const fs::path& path);

}  // namespace epiloom::test
