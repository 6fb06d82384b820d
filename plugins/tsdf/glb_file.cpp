#include <tiny_gltf.h>

#include <ostream>

#include "epiloom/error.hpp"
#include "local_positions.hpp"
#include "mesh_files.hpp"

namespace epiloom::tsdf {
namespace {

/// Hands a stream's writes straight to a file.
class FileSink final : public std::streambuf {
 public:
  explicit FileSink(OutputFile& file) : file_(file) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    file_.write(std::string_view(text, count));
    return count;
  }

  OutputFile& file_;
};

using LinearColor = std::array<std::uint16_t, 4>;

/// glTF's vertex colours are linear, and a photo's are sRGB.
std::vector<LinearColor> linear_colors(const TriangleMesh& mesh) {
  std::array<std::uint16_t, 256> linear{};
  for (int level = 0; level < 256; ++level) {
    const double value = level / 255.0;
    linear[level] = std::lround(
        UINT16_MAX * (value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4)));
  }
  std::vector<LinearColor> colors;
  colors.reserve(mesh.vertices.width());
  for (const MeshVertex& vertex : mesh.vertices.values()) {
    const Color color = vertex.color;
    colors.push_back({linear[color.red], linear[color.green], linear[color.blue], UINT16_MAX});
  }
  return colors;
}

/// Appends to the model's buffer, and returns the index of the accessor.
template <class T>
int add_accessor(tinygltf::Model& model, std::span<const T> values, int type, int component_type) {
  std::vector<unsigned char>& data = model.buffers.front().data;
  tinygltf::BufferView& view = model.bufferViews.emplace_back();
  view.buffer = 0;
  view.byteOffset = data.size();
  view.byteLength = values.size_bytes();
  view.target = type == TINYGLTF_TYPE_SCALAR ? TINYGLTF_TARGET_ELEMENT_ARRAY_BUFFER
                                             : TINYGLTF_TARGET_ARRAY_BUFFER;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(values.data());
  data.insert(data.end(), bytes, bytes + values.size_bytes());

  tinygltf::Accessor& accessor = model.accessors.emplace_back();
  accessor.bufferView = int(model.bufferViews.size()) - 1;
  accessor.type = type;
  accessor.componentType = component_type;
  accessor.count = values.size();
  return accessor.bufferView;
}

tinygltf::Primitive add_primitive(tinygltf::Model& model, const TriangleMesh& mesh,
                                  const Eigen::AlignedBox3d& box) {
  tinygltf::Primitive primitive;
  primitive.mode = TINYGLTF_MODE_TRIANGLES;
  primitive.material = 0;
  primitive.attributes["POSITION"] = add_accessor<Vec3f>(
      model, positions_from(box.center(), mesh), TINYGLTF_TYPE_VEC3, TINYGLTF_COMPONENT_TYPE_FLOAT);
  for (int axis = 0; axis < 3; ++axis) {
    model.accessors.back().minValues.push_back(float((box.min() - box.center())[axis]));
    model.accessors.back().maxValues.push_back(float((box.max() - box.center())[axis]));
  }
  std::vector<Vec3f> normals;
  normals.reserve(mesh.vertices.width());
  for (const MeshVertex& vertex : mesh.vertices.values()) normals.push_back(vertex.normal);
  primitive.attributes["NORMAL"] =
      add_accessor<Vec3f>(model, normals, TINYGLTF_TYPE_VEC3, TINYGLTF_COMPONENT_TYPE_FLOAT);
  primitive.attributes["COLOR_0"] = add_accessor<LinearColor>(
      model, linear_colors(mesh), TINYGLTF_TYPE_VEC4, TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT);
  model.accessors.back().normalized = true;
  primitive.indices = add_accessor<std::uint32_t>(
      model, {mesh.triangles.view()[0].data(), 3 * mesh.triangles.shape().count()},
      TINYGLTF_TYPE_SCALAR, TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT);
  return primitive;
}

}  // namespace

void write_glb(const TriangleMesh& mesh, OutputFile& file) {
  constexpr std::size_t kMaxDataBytes = UINT32_MAX - (1U << 16U);  // Leaves room for the JSON.
  const Eigen::AlignedBox3d box = bounds_of(mesh);
  tinygltf::Model model;
  model.asset.generator = "epiloom";
  const std::size_t data_bytes = mesh.triangles.buffer().size_bytes() +
                                 mesh.vertices.width() * (2 * sizeof(Vec3f) + sizeof(LinearColor));
  if (data_bytes > kMaxDataBytes) {
    throw InputError("the mesh is over the 4 GB that a .glb file holds; set `decimate_to`");
  }
  model.buffers.emplace_back().data.reserve(data_bytes);
  model.meshes.emplace_back().primitives = {add_primitive(model, mesh, box)};
  tinygltf::Material& material = model.materials.emplace_back();
  material.pbrMetallicRoughness.metallicFactor = 0;
  material.doubleSided = true;
  tinygltf::Node& node = model.nodes.emplace_back();
  node.mesh = 0;
  node.translation = {box.center().x(), box.center().y(), box.center().z()};
  model.scenes.emplace_back().nodes = {0};
  model.defaultScene = 0;

  FileSink sink(file);
  std::ostream bytes(&sink);
  bytes.exceptions(std::ios::badbit);
  if (!tinygltf::TinyGLTF().WriteGltfSceneToStream(&model, bytes, false, true)) {
    throw std::runtime_error("encoding glTF failed");
  }
}

}  // namespace epiloom::tsdf
