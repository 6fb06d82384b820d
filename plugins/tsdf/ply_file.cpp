#include <fmt/format.h>

#include <cstring>

#include "local_positions.hpp"
#include "mesh_files.hpp"

namespace epiloom::tsdf {
namespace {

/// Whether floats would have steps over a millimetre, if the unit is the metre, or over a
/// hundred-thousandth of the mesh's extent.
bool needs_doubles(const TriangleMesh& mesh) {
  const Eigen::AlignedBox3d box = bounds_of(mesh);
  const double step = 0x1p-23 * box.min().cwiseAbs().cwiseMax(box.max().cwiseAbs()).maxCoeff();
  return step > std::min(1e-3, 1e-5 * box.diagonal().norm());
}

/// Writes the fields that `fields_of` gives for each element, without padding.
template <class Element, class FieldsOf>
void write_packed(std::span<const Element> elements, OutputFile& file, FieldsOf fields_of) {
  constexpr std::size_t kBatch = 1U << 14U;
  std::vector<std::byte> packed(kBatch * sizeof(fields_of(elements[0])));
  for (std::size_t first = 0; first < elements.size(); first += kBatch) {
    std::byte* out = packed.data();
    for (const Element& element : elements.subspan(first, min(kBatch, elements.size() - first))) {
      std::apply(
          [&](const auto&... field) {
            ((std::memcpy(out, static_cast<const void*>(&field), sizeof field),
              out += sizeof field),
             ...);
          },
          fields_of(element));
    }
    file.write(std::span(packed.data(), out));
  }
}

template <class Coordinate>
void write_vertices(const TriangleMesh& mesh, OutputFile& file) {
  write_packed(mesh.vertices.values(), file, [](const MeshVertex& vertex) {
    return std::tuple(Vec3<Coordinate>(vertex.position.cast<Coordinate>()), vertex.normal,
                      vertex.color.red, vertex.color.green, vertex.color.blue);
  });
}

}  // namespace

void write_ply(const TriangleMesh& mesh, OutputFile& file) {
  const bool doubles = needs_doubles(mesh);
  file.write(
      fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {0}\n"
                  "property {1} x\nproperty {1} y\nproperty {1} z\n"
                  "property float nx\nproperty float ny\nproperty float nz\n"
                  "property uchar red\nproperty uchar green\nproperty uchar blue\n"
                  "element face {2}\nproperty list uchar int vertex_indices\nend_header\n",
                  mesh.vertices.width(), doubles ? "double" : "float", mesh.triangles.width()));
  doubles ? write_vertices<double>(mesh, file) : write_vertices<float>(mesh, file);
  write_packed(mesh.triangles.values(), file,
               [](const MeshTriangle& triangle) { return std::tuple(std::uint8_t{3}, triangle); });
}

}  // namespace epiloom::tsdf
