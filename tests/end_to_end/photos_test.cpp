#include <fmt/format.h>

#include "support/backends.hpp"
#include "support/bundle_files.hpp"
#include "support/catch.hpp"
#include "support/program.hpp"
#include "support/skip.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

TEST_CASE("bare photos and control points become a mesh on the map", "[geo][colmap]") {
  const TempFolder folder;
  const SceneData scene =
      synthetic_scene(cpu_device(), {{"views", 5}, {"width", 320}, {"height", 240}});
  write_workspace(folder / "scene", scene);
  const fs::path photos = folder / "scene/images";
  const Arguments command =
      run_command("photos", photos, folder / "out", {"--set", "views.max_image_size=80"});
  CHECK_THAT(run_program(command, {"PATH=/nowhere"}).err, Has("apt install colmap"));

  const Vec3d site(500'000, 5'000'000, 300);
  const std::vector<SparsePoint>& points = scene.model.points;
  std::string rows = "EPSG:32632\n";
  for (std::size_t i = 0; i < points.size(); i += points.size() / 20) {
    const Vec3d position = site + points[i].position;
    for (const auto& [view, keypoint] : points[i].track) {
      const Vec2d pixel = scene.model.views[view].keypoints[keypoint].pixel;
      rows += fmt::format("{} {} {} {} {} {}\n", position.x(), position.y(), position.z(),
                          pixel.x() - 0.5, pixel.y() - 0.5, scene.model.views[view].name);
    }
  }
  write_file(photos / "gcp_list.txt", rows);
  const Outcome outcome = run_program(command);
  if (outcome.err.find("is not installed") != std::string::npos)
    return skip("colmap is not installed");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);

  const Model result = io::read_model(folder / "out/sparse");
  REQUIRE(result.view_count() == 5);
  const double span = (scene.model.views[0].centre() - scene.model.views[4].centre()).norm();
  for (const View& view : result.views) {
    const View& truth = *std::ranges::find(scene.model.views, view.name, &View::name);
    // COLMAP's features are off by tenths of a pixel, and it must find the focal length too.
    CHECK((view.centre() - site - truth.centre()).norm() < 0.1 * span);
  }
  CHECK(read_ply(folder / "out/fused.ply").has_doubles);
  CHECK_THAT(InputFile(folder / "out/mesh.ply").read(300), Has("property double x"));

  write_file(photos / "gcp_list.txt", rows + "# edited\n");
  Arguments plan = command;
  plan.front() = "plan";
  plan.emplace_back("--json");
  CHECK(items_run(Json::parse(run_program(plan).out), "poses") == 0);
}

TEST_CASE("of a mapper's models the largest is taken", "[geo]") {
  const TempFolder folder;
  write_model(folder / "in/sparse/0", to_model(make_bundle({.captures = 3}).problem));
  write_model(folder / "in/sparse/1", to_model(make_bundle({.captures = 5}).problem));
  const Json record = run_pipeline("adjust", folder / "in", folder / "out",
                                   {"--set", "problem.largest_model=true"});
  CHECK(metric(record, "problem", "images") == 5);
  CHECK_THAT(record["warnings"].dump(), Has("models of 3, 5 images"));
}

}  // namespace
}  // namespace epiloom::test
