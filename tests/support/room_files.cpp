#include "room_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "io/photo_file.hpp"

namespace epiloom::test {

std::string tum_timestamp(int frame) { return fmt::format("{:.6f}", 1305031102.0 + frame / 30.0); }

void write_tum_folder(const fs::path& folder, const DepthCamera& camera,
                      const std::vector<RoomFrame>& frames) {
  std::string depths = "# timestamp filename\n";
  std::string colors = depths;
  for (int i = 0; i < std::ssize(frames); ++i) {
    depths += fmt::format("{} depth/{}.png\n", tum_timestamp(i), i);
    colors += fmt::format("{:.6f} rgb/{}.png\n", std::stod(tum_timestamp(i)) + 0.011, i);
    write_file(folder / fmt::format("depth/{}.png", i),
               io::encode_png(frames[i].depth.depth.buffer()));
    write_file(folder / fmt::format("rgb/{}.png", i), io::encode_png(frames[i].color.buffer()));
  }
  write_file(folder / "depth.txt", depths);
  write_file(folder / "rgb.txt", colors);
  const auto [fx, fy, cx, cy] = camera.pinhole;
  write_file(folder / "camera.json",
             fmt::format(R"({{"fx": {}, "fy": {}, "cx": {}, "cy": {}, "depth_scale": {}}})", fx, fy,
                         cx - 0.5, cy - 0.5, camera.units_per_metre));
}

std::vector<RoomFrame> room_frames(const Room& room, Shape shape, int count) {
  std::vector<RoomFrame> frames(count);
  for (int i = 0; i < count; ++i)
    frames[i] = room.render_depth(room_camera(shape), shape, room_pose(i), {0.001, unsigned(i)});
  return frames;
}

std::map<std::string, Rigid3d> read_trajectory(const fs::path& path) {
  std::map<std::string, Rigid3d> poses;
  std::ifstream file(path);
  for (std::string timestamp; file >> timestamp;) {
    auto& [q, t] = poses[timestamp];
    file >> t.x() >> t.y() >> t.z() >> q.x() >> q.y() >> q.z() >> q.w();
  }
  return poses;
}

void write_surface_points(const fs::path& path, const std::vector<SurfacePoint>& points,
                          const Rigid3d& pose, bool with_normals) {
  std::string text = fmt::format(
      "ply\nformat ascii 1.0\nelement vertex {}\nproperty double x\nproperty double y\n"
      "property double z\nproperty uchar red\nproperty uchar green\nproperty uchar "
      "blue\n{}end_header\n",
      points.size(),
      with_normals ? "property float nx\nproperty float ny\nproperty float nz\n" : "");
  for (const auto& [position, normal] : points) {
    text += fmt::format("{} {:.0f}", fmt::join(pose * position, " "),
                        fmt::join(room_color(position), " "));
    text += with_normals ? fmt::format(" {}\n", fmt::join(pose.rotation * normal, " ")) : "\n";
  }
  write_file(path, text);
}

void write_transform(const fs::path& path, const Rigid3d& pose) {
  const Mat3d rotation = pose.rotation.toRotationMatrix();
  std::string text;
  for (int row = 0; row < 3; ++row) {
    text += fmt::format("{} {} {} {}\n", rotation(row, 0), rotation(row, 1), rotation(row, 2),
                        pose.translation[row]);
  }
  write_file(path, text + "0 0 0 1\n");
}

Rigid3d read_transform(const fs::path& path) {
  std::ifstream file(path);
  Mat3d rotation;
  Vec3d translation;
  for (int row = 0; row < 3; ++row)
    file >> rotation(row, 0) >> rotation(row, 1) >> rotation(row, 2) >> translation[row];
  if (!file) throw std::runtime_error(path.string() + " is not a transform");
  return {Rotation(rotation), translation};
}

}  // namespace epiloom::test
