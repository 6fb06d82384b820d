#include "decimation.hpp"
#include "epiloom/error.hpp"
#include "marching.hpp"
#include "stages.hpp"

namespace epiloom::tsdf {
namespace {

// Specks of wrong depth grow with the images' resolution.
int default_piece_triangles(const Volume& volume) {
  return max(200, int(volume.image_pixels / 2000));
}

class ExtractSurface final : public Stage {
 public:
  struct Options {
    int min_views = 2;
    std::optional<int> min_piece_triangles;
    double decimate_to = 1;

    static auto fields() {
      return std::tuple{
          Field{"min_views", &Options::min_views, 1, 255,
                "The fewest depth images that must show a surface."},
          Field{"min_piece_triangles", &Options::min_piece_triangles, 1, 1e9,
                "Smaller pieces are dropped. By default 200, or more for large images."},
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
    const SurfaceRules rules{
        options_.min_views, options_.min_piece_triangles.value_or(default_piece_triangles(volume))};
    const auto surface = planner.add(
        {.phase = "extract", .needs = {volume.blocks}, .bytes = bytes},
        [=, this](Task& task) { return extract(task, task.get(volume.blocks), rules); });
    return {{"mesh", Mesh{surface, bytes}}};
  }

 private:
  TriangleMesh extract(Task& task, const VoxelBlocks& volume, const SurfaceRules& rules) const {
    if (volume.keys.empty()) {
      throw InputError("the volume is empty: no image with a known pose has a usable depth");
    }
    auto [mesh, dropped_vertices] = march(task.stream(), volume, rules);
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
