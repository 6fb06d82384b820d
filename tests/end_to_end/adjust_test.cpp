#include <utility>

#include "epiloom/bundle_reprojection.hpp"
#include "io/bal_file.hpp"
#include "support/bundle_files.hpp"
#include "support/program.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

Arguments choosing(const Adjuster& adjuster) {
  return {"--set", "adjust.type=" + adjuster.type, "--device",
          std::string(to_string(adjuster.device.backend()))};
}

Json report_in(const fs::path& output) {
  return Json::parse(read_file(output / "adjustment.json"));
}

/// By the model's own poses and keypoints.
double largest_residual_px(const Model& model) {
  double largest = 0;
  for (const SparsePoint& point : model.points) {
    for (const auto& [index, keypoint] : point.track) {
      const View& view = model.views[index];
      const Camera& camera = model.camera_of(index);
      const Vec2d pixel =
          project(camera.model, camera.parameters.data(), view.camera_from_world * point.position);
      largest = std::max(largest, (pixel - view.keypoints[keypoint].pixel).norm());
    }
  }
  return largest;
}

ADJUSTER_TEST_CASE("a BAL file is adjusted and reported on") {
  const TempFolder folder;
  write_bal_file(folder / "problem.txt", make_bundle({.cameras = 8}).problem);
  const Json record =
      run_pipeline("adjust", folder / "problem.txt", folder / "out", choosing(adjust));

  const std::string before = read_file(folder / "problem.txt");
  const std::string after = read_file(folder / "out/adjusted.bal");
  const std::size_t cameras_start = before.find('\n', before.find("\n7 99 ") + 1);
  CHECK(after.substr(0, cameras_start) == before.substr(0, cameras_start));
  const BundleProblem result = io::parse_bal(cpu_device(), after);
  CHECK(metric(record, "adjust", "initial_cost") > 1000);
  CHECK(metric(record, "adjust", "final_cost") < 1e-3);  // Pixels are rounded to float.
  const Reprojection reprojection(result.images, result.start);
  CHECK(reprojection.residual_px(result.observations.back()).norm() < 1e-3);

  const Json report = report_in(folder / "out");
  CHECK(report["stop_reason"] == "converged");
  CHECK(metric(record, "adjust", "converged") == 1);
  CHECK(report["iterations"].size() == metric(record, "adjust", "iterations") + 1);
  CHECK(report["images"][7]["observations"] == 100);

  const Json again =
      run_pipeline("adjust", folder / "problem.txt", folder / "out", choosing(adjust));
  CHECK(items_run(again, "adjust") == 0);
  CHECK(again["stages"]["adjust"]["metrics"] == record["stages"]["adjust"]["metrics"]);
  write_bal_file(folder / "problem.txt", make_bundle({.seed = 2, .cameras = 8}).problem);
  CHECK(items_run(run_pipeline("adjust", folder / "problem.txt", folder / "out", choosing(adjust)),
                  "adjust") == 1);
}

TEST_CASE("a COLMAP model comes back in its form with all else kept", "[bundle][cli]") {
  using enum io::ModelFormat;
  const auto [place, format, sensors] = GENERATE(table<std::string, io::ModelFormat, int>(
      {{"", text, 0}, {"sparse", binary, 2}, {"sparse/0", text, 2}}));
  const TempFolder folder;
  const Model input = to_model(
      make_bundle({.captures = 5, .points = 40, .cameras = 3, .sensors = sensors}).problem);
  write_model(folder / "in" / place, input, format);
  const Snapshot inputs = snapshot(folder / "in");
  run_pipeline("adjust", folder / "in", folder / "out");
  CHECK(differences(inputs, snapshot(folder / "in")).empty());
  CHECK(io::find_model(folder / "out/sparse") == format);
  CHECK(report_in(folder / "out")["images"][1]["name"] == "12.jpg");

  const Model with_frames = io::read_model(folder / "out/sparse");
  CHECK(largest_residual_px(with_frames) < 1e-3);  // Pixels are rounded to float.
  fs::remove(io::model_file(folder / "out/sparse", "frames", format));
  Model result = io::read_model(folder / "out/sparse");
  CHECK(largest_residual_px(result) < 1e-3);  // As readers that know no frames see it.
  if (sensors > 0)
    CHECK(with_frames.rigs[0].sensors[1].sensor_from_rig->translation == Vec3d(1, 2, 3));

  for (int view = 0; view < result.view_count(); ++view) {
    result.views[view].camera_from_world = input.views.at(view).camera_from_world;
  }
  for (std::size_t i = 0; i < result.points.size(); ++i) {
    CHECK(std::exchange(result.points[i].error_px, 99) < 1e-3);
    result.points[i].position = input.points.at(i).position;
  }
  for (const char* part : {"images", "points3D"}) {
    CHECK(io::encode_model_part(result, part, text) == io::encode_model_part(input, part, text));
  }
}

TEST_CASE("what two filters in a row remove is gone from the output", "[bundle][cli]") {
  const TempFolder folder;
  BundleProblem problem = make_bundle({.cameras = 8}).problem;
  std::erase_if(problem.observations,
                [](const Observation& seen) { return seen.point == 99 && seen.image != 3; });
  problem.observations[10].x_px += 50;  // Point 1 in image 4.
  problem.observations[20].x_px += 10;  // Point 2 in image 6.
  write_file(folder / "twice.json", R"({"version": 1, "extends": "adjust", "stages": {
    "first": {"type": "ceres", "inputs": {"bundle": "problem"}, "loss": "cauchy", "max_reproj_error": 20},
    "adjust": {"inputs": {"bundle": "first"}, "loss": "cauchy", "max_reproj_error": 5}}})");

  write_model(folder / "model", to_model(problem));
  const Json record = run_pipeline(folder / "twice.json", folder / "model", folder / "a");
  CHECK(metric(record, "first", "removed_observations") == 2);
  CHECK(metric(record, "first", "removed_points") == 1);
  CHECK(metric(record, "adjust", "removed_observations") == 1);
  const Model model = io::read_model(folder / "a/sparse");
  CHECK(model.points.size() == 99);
  CHECK(model.points[1].track.size() == 7);
  CHECK(model.views[6].keypoints[3].point_id == Keypoint::kNoPoint);
  CHECK(largest_residual_px(model) < 1e-3);  // Pixels are rounded to float.

  write_bal_file(folder / "problem.bal", problem);
  run_pipeline(folder / "twice.json", folder / "problem.bal", folder / "b");
  const BundleProblem result = io::read_bal(cpu_device(), folder / "b/adjusted.bal");
  CHECK(result.observations.size() == 790);
  CHECK(result.start.points.size() == 100);
}

TEST_CASE("an adjustment that is cut short or leaves an image out warns", "[bundle][cli]") {
  const TempFolder folder;
  BundleProblem problem = make_bundle().problem;
  std::erase_if(problem.observations, [](const Observation& seen) { return seen.image == 2; });
  write_model(folder / "in", to_model(problem));
  const Json record = run_pipeline("adjust", folder / "in", folder / "out",
                                   {"--set", "adjust.max_num_iterations=1"});
  CHECK(metric(record, "adjust", "converged") == 0);
  CHECK_THAT(record["warnings"].dump(),
             Has("before it converged: max_iterations") && Has("1 of the images"));
  CHECK(report_in(folder / "out")["unconstrained_images"] == Json{14});
}

TEST_CASE("adjust refuses what it cannot read, and never writes over its input", "[bundle][cli]") {
  const TempFolder folder;
  const fs::path output = folder / "out";
  CHECK_THAT(refused_run("adjust", folder / "absent.bal", output), Has("absent.bal: No such file"));
  CHECK_THAT(refused_run("adjust", folder.path(), output), Has("a COLMAP model needs cameras"));
  write_file(folder / "short.bal", "1 1 1\n0 0 1 2\n");
  CHECK_THAT(refused_run("adjust", folder / "short.bal", output),
             Has("short.bal: its header counts"));

  Model model = to_model(make_bundle().problem);
  write_model(folder / "whole/sparse", model);
  CHECK_THAT(refused_run("adjust", folder / "whole/sparse/images.bin", output),
             Has("give its folder"));
  const Snapshot before = snapshot(folder / "whole");
  const Outcome in_place = run_program(run_command("adjust", folder / "whole", folder / "whole"));
  CHECK(in_place.status == 2);
  CHECK_THAT(in_place.err, Has("it is an input of this run"));
  CHECK(differences(before, snapshot(folder / "whole")).empty());

  for (View& view : model.views) view.keypoints.clear();
  write_model(folder / "bare", model);
  CHECK_THAT(refused_run("adjust", folder / "bare", output), Has("image 10 lists no observations"));
  model.points.clear();
  write_model(folder / "poses", model);
  CHECK_THAT(refused_run("adjust", folder / "poses", output),
             Has("the model has no observed point"));
}

}  // namespace
}  // namespace epiloom::test
