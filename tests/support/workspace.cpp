#include "workspace.hpp"

#include <fmt/format.h>

#include <sstream>

#include "io/photo_file.hpp"
#include "stages.hpp"

namespace epiloom::test {
namespace {

void write_map(const fs::path& path, const Image<float>& map) {
  OutputFile file(path);
  file.write(fmt::format("{}&{}&{}&", map.width(), map.height(), map.shape().planes));
  file.write(map.buffer().bytes());
  file.commit();
}

template <class T>
T next_value(std::istream& file) {
  T value{};
  if (!file.read(reinterpret_cast<char*>(&value), sizeof value)) {
    throw std::runtime_error("the cloud ends early");
  }
  return value;
}

std::string ply_header(std::uint64_t count, const char* coordinate) {
  return fmt::format(R"(ply
format binary_little_endian 1.0
element vertex {0}
property {1} x
property {1} y
property {1} z
property float nx
property float ny
property float nz
property uchar red
property uchar green
property uchar blue
end_header
)",
                     count, coordinate);
}

}  // namespace

void write_model(const fs::path& folder, const Model& model, io::ModelFormat format) {
  for (const std::string_view part : io::kModelParts) {
    write_file(io::model_file(folder, part, format), io::encode_model_part(model, part, format));
  }
}

void write_workspace(const fs::path& workspace, const SceneData& scene,
                     const fs::path& model_folder) {
  write_model(workspace / model_folder, scene.model);
  for (int view = 0; view < scene.model.view_count(); ++view) {
    const std::string& name = scene.model.views[view].name;
    write_file(workspace / "images" / name, io::encode_photo(scene.photos[view], name));
  }
}

void write_dense_workspace(const fs::path& workspace, const SceneData& scene) {
  write_workspace(workspace, scene);
  for (int view = 0; view < scene.model.view_count(); ++view) {
    const std::string& name = scene.model.views[view].name;
    write_map(map_file(workspace, "depth", name), scene.truth[view].depth);
    write_map(map_file(workspace, "normal", name), scene.truth[view].normals);
  }
}

fs::path map_file(const fs::path& workspace, const std::string& kind, const std::string& view) {
  return workspace / "stereo" / (kind + "_maps") / (view + ".geometric.bin");
}

PlyCloud read_ply(const fs::path& path) {
  std::istringstream visibility(read_file(path.string() + ".vis"));
  const auto count = next_value<std::uint64_t>(visibility);
  const std::string content = read_file(path);
  PlyCloud cloud{content.starts_with(ply_header(count, "double")), std::vector<PlyPoint>(count)};
  const std::string header = ply_header(count, cloud.has_doubles ? "double" : "float");
  if (!content.starts_with(header)) throw std::runtime_error("the PLY header is not COLMAP's");

  std::istringstream vertices(content.substr(header.size()));
  for (PlyPoint& point : cloud.points) {
    for (double& value : point.position) {
      value = cloud.has_doubles ? next_value<double>(vertices) : next_value<float>(vertices);
    }
    for (float& value : point.normal) value = next_value<float>(vertices);
    const auto [red, green, blue] = next_value<std::array<std::uint8_t, 3>>(vertices);
    point.color = {red, green, blue, 0};
    point.views.resize(next_value<std::uint32_t>(visibility));
    for (std::uint32_t& view : point.views) view = next_value<std::uint32_t>(visibility);
  }
  if (vertices.peek() != EOF || visibility.peek() != EOF) {
    throw std::runtime_error("bytes follow the last point");
  }
  return cloud;
}

double fraction_on_plane(const PlyCloud& cloud, double distance, const Vec3d& offset) {
  const auto near = std::ranges::count_if(cloud.points, [&](const PlyPoint& point) {
    return distance_from_plane(point.position - offset) <= distance;
  });
  return static_cast<double>(near) / static_cast<double>(cloud.points.size());
}

}  // namespace epiloom::test
