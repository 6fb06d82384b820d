#include "support/mesh.hpp"

#include <fmt/format.h>

#include "support/backends.hpp"
#include "support/plane_run.hpp"

namespace epiloom::test {
namespace {

struct MeshScore {
  double right;    ///< Of the vertices, those within 1% of a view's exact depth near their pixel.
  double covered;  ///< Of the pixels with exact depth, those that have such a vertex near them.
};

MeshScore score_mesh(const MeshData& mesh, const SceneData& scene) {
  constexpr int kReachPx = 2;  // Half of the widest voxel.
  std::vector<bool> is_right(mesh.vertices.size());
  double known = 0;
  double covered = 0;
  for (int view = 0; view < scene.model.view_count(); ++view) {
    const ImageView<const float> truth = scene.truth[view].depth.view();
    const Pinhole<double> camera = scene.model.camera_of(view).pinhole();
    std::vector<bool> is_covered(scene.truth[view].depth.values().size());
    for (std::size_t i = 0; i < mesh.vertices.size(); ++i) {
      const Vec3d seen = scene.model.views[view].camera_from_world * mesh.vertices[i].position;
      const Vec2<int> pixel = camera.project(seen).cast<int>();
      const double z = seen.z();
      for (int y = pixel.y() - kReachPx; y <= pixel.y() + kReachPx; ++y) {
        for (int x = pixel.x() - kReachPx; x <= pixel.x() + kReachPx; ++x) {
          if (!truth.contains(x, y) || std::abs(truth(x, y) - z) > 0.01 * z) continue;
          is_right[i] = is_covered[y * truth.width + x] = true;
        }
      }
    }
    known += double(
        std::ranges::count_if(scene.truth[view].depth.values(), [](float z) { return z > 0; }));
    covered += double(std::ranges::count(is_covered, true));
  }
  return {double(std::ranges::count(is_right, true)) / double(is_right.size()), covered / known};
}

/// A binary glTF file: a header of 12 bytes, then JSON and data, each after 8 bytes of its own.
class Glb {
 public:
  explicit Glb(const fs::path& path) : content_(read_file(path)) {
    REQUIRE(content_.starts_with("glTF"));
    REQUIRE(at<std::uint32_t>(8) == content_.size());
    json = Json::parse(content_.substr(20, at<std::uint32_t>(12)));
  }

  template <class T>
  T element(const Json& accessor, std::size_t index) const {
    const Json& view =
        json["bufferViews"][json["accessors"][accessor.get<int>()]["bufferView"].get<int>()];
    REQUIRE((index + 1) * sizeof(T) <= view["byteLength"].get<std::size_t>());
    return at<T>(28 + at<std::uint32_t>(12) + view.value("byteOffset", 0U) + index * sizeof(T));
  }

  Json json;

 private:
  template <class T>
  T at(std::size_t offset) const {
    T value{};
    content_.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
    return value;
  }

  std::string content_;
};

/// The `mesh` pipeline on the plane's exact maps.
struct PlaneMeshRun : PlaneRun {
  explicit PlaneMeshRun(const PlaneOptions& options = {}) : PlaneRun(options) {
    write();
    write_file(pipeline, R"({"version": 1, "extends": "mesh", "stages": {
        "depth": {"type": "read_depth", "path": "${input}"}, "save_depth": null}})");
  }

  fs::path pipeline = folder / "exact.json";
};

BACKEND_TEST_CASE("mesh reconstructs the built-in scene", "[mesh]") {
  const SceneData scene = synthetic_scene(device, {{"views", 6}, {"width", 320}, {"height", 240}});
  const TempFolder folder;
  write_workspace(folder / "in", scene);
  const Json record = run_pipeline("mesh", folder / "in", folder / "out",
                                   {"--device", std::string(to_string(device.backend()))});
  const MeshData mesh = read_mesh(folder / "out/mesh.ply");
  CHECK(metric(record, "surface", "triangles") == double(mesh.triangles.size()));
  CHECK(fs::exists(folder / "out/fused.ply"));
  const auto [right, covered] = score_mesh(mesh, scene);
  // The street's ends are in one view only, and its poles are thinner than a voxel.
  CHECK(right > 0.95);
  CHECK(covered > 0.9);
}

TEST_CASE("both mesh files keep millimetres", "[mesh]") {
  const Vec3d offset = GENERATE(0.0, 1.0) * Vec3d(5e6, -4e6, 300);
  const PlaneMeshRun plane({.offset = offset});
  plane.run(plane.pipeline);
  const MeshData mesh = read_mesh(plane.output / "mesh.ply");
  CHECK(
      mesh.measure([&](const MeshVertex& at) { return distance_from_plane(at.position - offset); })
          .back() < 3e-4);
  CHECK_THAT(read_file(plane.output / "mesh.ply").substr(0, 99),
             Has(offset.isZero() ? "float x" : "double x"));

  const Glb glb(plane.output / "mesh.glb");
  const Json& primitive = glb.json["meshes"][0]["primitives"][0];
  const Json& attributes = primitive["attributes"];
  const Vec3d centre(glb.json["nodes"][0]["translation"].get<std::vector<double>>().data());
  for (const std::size_t i : {std::size_t{0}, mesh.vertices.size() / 2, mesh.vertices.size() - 1}) {
    const MeshVertex& vertex = mesh.vertices[i];
    const Vec3d local = glb.element<Vec3f>(attributes["POSITION"], i).cast<double>();
    CHECK((centre + local - vertex.position).norm() < 1e-5);  // Float rounding at 5 m is 1e-6.
    CHECK((glb.element<Vec3f>(attributes["NORMAL"], i) - vertex.normal).norm() == 0);
    // sRGB is within 1% of a gamma of 2.2.
    const auto linear = glb.element<std::array<std::uint16_t, 4>>(attributes["COLOR_0"], i);
    CHECK_THAT(linear[0] / 65535.0, WithinAbs(std::pow(vertex.color.red / 255.0, 2.2), 0.01));
  }
  CHECK(glb.element<MeshTriangle>(primitive["indices"], mesh.triangles.size() - 1) ==
        mesh.triangles.back());
}

TEST_CASE("a mesh is the same after reuse, a failed run and spilling", "[mesh]") {
  const PlaneMeshRun plane;
  const Image<float> last = plane.scene.truth.back().depth;  // It gets blocks of its own.
  for (float& z : std::span(last.writable().data, last.shape().count())) z *= 0.5F;
  plane.write();
  const Arguments spilling{"--set", "volume.batch=1", "--memory", "0"};
  const double blocks =
      metric(plane.run(plane.pipeline, {"--set", "volume.batch=1"}), "volume", "blocks");
  const Snapshot expected = snapshot(plane.output);
  CHECK(items_run(plane.run(plane.pipeline, spilling), "volume") == 0);

  fs::remove(plane.output / "mesh.glb");
  Arguments failing = spilling;  // It stops part-way, and leaves what it spilled.
  failing.insert(failing.end(),
                 {"--set", fmt::format("volume.max_gigabytes={}", 0.9 * blocks * 8192e-9)});
  CHECK_THAT(run_program(run_command(plane.pipeline, plane.input, plane.output, failing)).err,
             Has("\"volume\", 3.png: the volume needs more"));
  CHECK(items_run(plane.run(plane.pipeline, spilling), "volume") == 9);
  CHECK(differences(expected, snapshot(plane.output)) == Names{});
}

TEST_CASE("an unknown mesh format is refused before the work", "[mesh]") {
  const PlaneMeshRun plane;
  CHECK_THAT(plane.refusal(plane.pipeline, {"--set", "save_glb.path=${output}/mesh.obj"}),
             Has("must end in .ply or .glb"));
}

}  // namespace
}  // namespace epiloom::test
