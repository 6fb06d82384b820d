#include "mesh.hpp"

#include <regex>

namespace epiloom::test {
namespace {

using DirectedEdge = std::pair<std::uint32_t, std::uint32_t>;

std::vector<DirectedEdge> sorted_edges(const MeshData& mesh, bool reversed) {
  std::vector<DirectedEdge> edges;
  for (auto [a, b, c] : mesh.triangles) {
    if (reversed) std::swap(a, b);
    edges.insert(edges.end(), {{a, b}, {b, c}, {c, a}});
  }
  std::ranges::sort(edges);
  return edges;
}

/// Its length is the triangle's area.
Vec3d area_vector(const MeshData& mesh, const MeshTriangle& triangle) {
  const auto at = [&](int corner) { return mesh.vertices.at(triangle[corner]).position; };
  return (at(1) - at(0)).cross(at(2) - at(0)) / 2;
}

}  // namespace

double MeshData::area() const {
  double sum = 0;
  for (const MeshTriangle& triangle : triangles) sum += area_vector(*this, triangle).norm();
  return sum;
}

double MeshData::volume() const {
  double sum = 0;
  for (const MeshTriangle& triangle : triangles) {
    sum += area_vector(*this, triangle).dot(vertices[triangle[0]].position) / 3;
  }
  return sum;
}

int MeshData::open_edges() const {
  std::vector<DirectedEdge> open;
  std::ranges::set_difference(sorted_edges(*this, false), sorted_edges(*this, true),
                              std::back_inserter(open));
  return int(open.size());
}

int MeshData::repeated_edges() const {
  std::vector<DirectedEdge> edges = sorted_edges(*this, false);
  return int(edges.end() - std::unique(edges.begin(), edges.end()));
}

std::vector<double> MeshData::measure(const std::function<double(const MeshVertex&)>& value) const {
  std::vector<double> values;
  for (const MeshVertex& vertex : vertices) {
    const double measured = value(vertex);
    values.push_back(std::isnan(measured) ? INFINITY : measured);
  }
  std::ranges::sort(values);
  return values;
}

std::string MeshData::hash() const {
  return Key()
      .add_bytes(std::as_bytes(std::span(vertices)))
      .add_bytes(std::as_bytes(std::span(triangles)))
      .hex();
}

MeshData extract(StageRunner& runner, const Ports& volume, const Json& options) {
  const Mesh planned = port<Mesh>(runner.add("extract_surface", options, volume), "mesh");
  const TriangleMesh mesh = runner.job().run_for(std::vector{planned.surface}).front();
  return {{mesh.vertices.values().begin(), mesh.vertices.values().end()},
          {mesh.triangles.values().begin(), mesh.triangles.values().end()}};
}

MeshData read_mesh(const fs::path& ply) {
  const std::string content = read_file(ply);
  const std::regex layout(
      "ply\nformat binary_little_endian 1.0\nelement vertex (\\d+)\n"
      "property (float|double) x\nproperty \\2 y\nproperty \\2 z\n"
      "property float nx\nproperty float ny\nproperty float nz\n"
      "property uchar red\nproperty uchar green\nproperty uchar blue\n"
      "element face (\\d+)\nproperty list uchar int vertex_indices\nend_header\n");
  std::smatch header;
  if (!std::regex_search(content, header, layout, std::regex_constants::match_continuous)) {
    throw std::runtime_error("not a mesh's header");
  }
  std::size_t next = header.length();
  const auto take = [&](void* to, std::size_t bytes) {
    next += content.copy(static_cast<char*>(to), bytes, next) == bytes ? bytes : content.size();
  };
  MeshData mesh{std::vector<MeshVertex>(std::stoi(header[1])),
                std::vector<MeshTriangle>(std::stoi(header[3]))};
  for (MeshVertex& vertex : mesh.vertices) {
    if (Vec3f position; header[2] == "float") {
      take(position.data(), sizeof position);
      vertex.position = position.cast<double>();
    } else {
      take(vertex.position.data(), sizeof vertex.position);
    }
    take(vertex.normal.data(), sizeof vertex.normal);
    take(&vertex.color, 3);
  }
  for (MeshTriangle& triangle : mesh.triangles) {
    if (content.at(next++) != 3) throw std::runtime_error("not a triangle");
    take(triangle.data(), sizeof triangle);
  }
  if (next != content.size()) throw std::runtime_error("the file's length is not its header's");
  return mesh;
}

}  // namespace epiloom::test
