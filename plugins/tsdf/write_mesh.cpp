#include "epiloom/error.hpp"
#include "mesh_files.hpp"
#include "stages.hpp"

namespace epiloom::tsdf {
namespace {

class WriteMesh final : public Stage {
 public:
  struct Options {
    fs::path path;

    static auto fields() {
      return std::tuple{Field{"path", &Options::path, "A .ply or .glb file.", Affects::plan_only}};
    }
  };

  explicit WriteMesh(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.inputs = {Port::of<Mesh>("mesh")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const fs::path& path = options_.path;
    if (path.extension() != ".ply" && path.extension() != ".glb") {
      throw InputError("cannot write " + path.string() + ": its name must end in .ply or .glb");
    }
    const auto write = path.extension() == ".ply" ? write_ply : write_glb;
    const auto& mesh = port<Mesh>(inputs, "mesh");
    planner.add_file({.phase = "write",
                      .name = path.filename(),
                      .needs = {mesh.surface},
                      .bytes = mesh.expected_bytes},
                     path, [write, surface = mesh.surface](Task& task, OutputFile& file) {
                       const TriangleMesh triangles = task.get(surface);
                       if (triangles.triangles.empty()) throw InputError("the mesh is empty");
                       write(triangles, file);
                     });
    return {};
  }

 private:
  Options options_;
};

}  // namespace

void register_write_mesh(Registrar& registrar) {
  registrar.add<WriteMesh>("write_mesh", RunsOn::cpu, "Writes a mesh as binary PLY or glTF.");
}

}  // namespace epiloom::tsdf
