#include "decimation.hpp"
#include "epiloom/error.hpp"
#include "marching.hpp"
#include "stages.hpp"

namespace epiloom::tsdf {
namespace {

class ExtractSurface final : public Stage {
 public:
  struct Options : SurfaceRules {
    double decimate_to = 1;

    static auto fields() {
      return std::tuple{
          Field<Options, int>{"min_views", &Options::min_views, 1, 255,
                              "The fewest depth images that must show a surface."},
          Field<Options, int>{"min_piece_triangles", &Options::min_piece_triangles, 1, 1e9,
                              "Connected pieces with fewer triangles are dropped."},
          Field{"decimate_to", &Options::decimate_to, 1e-4, 1,
                "The fraction of the triangles to keep."}};
    }
  };

  explicit ExtractSurface(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<Volume>("volume")}, .outputs = {Port::of<Mesh>("mesh")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& volume = port<Volume>(inputs, "volume");
    const std::size_t bytes = volume.expected_bytes / 4;
    const auto surface =
        planner.add({.phase = "extract", .needs = {volume.blocks}, .bytes = bytes},
                    [this, volume](Task& task) { return extract(task, task.get(volume.blocks)); });
    return {{"mesh", Mesh{surface, bytes}}};
  }

 private:
  TriangleMesh extract(Task& task, const VoxelBlocks& volume) const {
    if (volume.keys.empty()) {
      throw InputError("the volume is empty: no image with a known pose has a usable depth");
    }
    auto [mesh, dropped_vertices] = march(task.stream(), volume, options_);
    if (mesh.triangles.empty()) {
      throw InputError(dropped_vertices > 0
                           ? "the mesh is empty: all its pieces are under `min_piece_triangles`"
                           : "the mesh is empty: no surface is in `min_views` images; are the "
                             "poses and the voxel size right?");
    }
    if (options_.decimate_to < 1) mesh = decimate(task.stream(), mesh, options_.decimate_to);
    task.count("vertices", mesh.vertices.width());
    task.count("triangles", mesh.triangles.width());
    task.count("vertices_in_small_pieces", dropped_vertices);
    return mesh;
  }

  Options options_;
};

}  // namespace

void register_extract_surface(Registrar& registrar) {
  registrar.add<ExtractSurface>("extract_surface", RunsOn::cpu_and_cuda,
                                "Makes a triangle mesh of a volume's surface, by marching cubes.");
}

}  // namespace epiloom::tsdf
