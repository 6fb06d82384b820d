#include "epiloom/build_info.hpp"
#include "io/colmap_map.hpp"
#include "support/backends.hpp"
#include "support/plane_run.hpp"

namespace epiloom::test {
namespace {

Arguments on(const Device& device, Arguments more = {}) {
  more.insert(more.end(), {"--device", std::string(to_string(device.backend()))});
  return more;
}

BACKEND_TEST_CASE("dense reconstructs a plane into a COLMAP workspace", "[dense]") {
  const PlaneRun plane;
  plane.write();
  const Snapshot input = snapshot(plane.input);
  const Json record = plane.run("dense", on(device));
  CHECK(differences(input, snapshot(plane.input)) == Names{});
  for (const char* stage : {"views", "depth", "fuse"}) {
    CHECK(record["stages"][stage]["device"].get<std::string>() == to_string(device.backend()));
  }

  // The bounds leave room for the borders, which few views share.
  const PlyCloud cloud = plane.cloud();
  CHECK_FALSE(cloud.has_doubles);
  CHECK(cloud.points.size() > 101 * 75 / 2);
  CHECK(fraction_on_plane(cloud, kNearPlane) > 0.95);
  const Image<float> depth = io::read_map(Stream(), map_file(plane.output, "depth", "1.png"));
  REQUIRE(depth.shape() == Shape{101, 75});
  int right = 0;
  for (std::size_t i = 0; i < depth.values().size(); ++i) {
    right += std::abs(depth.values()[i] - plane.scene.truth[1].depth.values()[i]) < kNearPlane;
  }
  CHECK(right > 0.7 * 101 * 75);

  CHECK(io::read_map_shape(map_file(plane.output, "normal", "1.png")) == Shape{101, 75, 3});
  CHECK(io::read_model(plane.output / "sparse").cameras.at(0).model == CameraModel::pinhole);
  CHECK(differences(snapshot(plane.input / "images"), snapshot(plane.output / "images")).empty());
  CHECK(read_file(plane.output / "stereo/fusion.cfg") == "0.png\n1.png\n2.png\n3.png\n");
}

BACKEND_TEST_CASE("the bytes depend on neither threads nor memory", "[dense]") {
  const PlaneRun plane({.radial = -0.1});
  plane.write();
  const auto run_with = [&](const Arguments& more) {
    fs::remove_all(plane.output);
    plane.run("dense", on(device, more));
    return snapshot(plane.output);
  };
  const Snapshot expected = run_with({"--threads", "1"});
  CHECK(differences(expected, run_with({"--threads", "7"})) == Names{});
  CHECK(differences(expected, run_with({"--threads", "3", "--memory", "1K"})) == Names{});
}

CUDA_TEST_CASE("the street scores as on the CPU and reuses nothing of it", "[dense]") {
  const TempFolder output;
  const Arguments street{"--set", "scene.views=6",    "--set", "scene.width=323",
                         "--set", "scene.height=241", "--set", "scene.mixed=true"};
  const Json on_cpu = run_pipeline("demo", "", output.path(), street);
  const Json on_gpu = run_pipeline("demo", "", output.path(), on(device, street));
  CHECK(on_gpu["stages"]["depth"]["items_reused"].get<int>() == 0);
  CHECK(on_gpu["stages"]["depth"]["peak_device_bytes"].get<double>() > 0);
  // Rounding sends the random search down other paths, to equally good ends.
  for (const char* figure : {"cloud_precision_1%", "depth_recall_1%"}) {
    CHECK_THAT(metric(on_gpu, "score", figure), WithinAbs(metric(on_cpu, "score", figure), 3));
  }
}

TEST_CASE("run.json records the pipeline and what each stage did", "[dense]") {
  const PlaneRun plane;
  plane.write();
  const Json record = plane.run("dense", {"--threads", "2", "--set", "views.num_sources=2"});
  CHECK(record.at("versions").at("epiloom").get<std::string>() == EPILOOM_VERSION);
  CHECK(record.at("versions").at("plugins").contains("patchmatch"));
  CHECK(record.at("device").dump() == R"({"backend":"cpu","name":"CPU, 2 threads","threads":2})");
  CHECK(record.at("pipeline").at("stages").at("views").at("num_sources").get<int>() == 2);
  CHECK(record.at("warnings").empty());
  CHECK(record.at("stages").size() == 8);
  CHECK(items_run(record, "save_masks") == 0);
  for (const Json& stage : record.at("stages")) {
    if (stage.at("type") == "write_masks") continue;
    INFO(stage.dump());
    CHECK(stage.at("items").get<int>() > 0);
    CHECK(stage.at("items_reused").get<int>() == 0);
    CHECK(stage.at("seconds").get<double>() > 0);
    CHECK(stage.at("seconds").get<double>() < record.at("seconds").get<double>());
    CHECK(stage.at("peak_device_bytes").get<int>() == 0);
    CHECK(stage.at("metrics").is_object());
  }
  CHECK(record["stages"]["scene"]["peak_host_bytes"].get<int>() >= 101 * 75 * 4);
  CHECK(metric(record, "scene", "views") == 4);
  CHECK(metric(record, "fuse", "points") == double(plane.cloud().points.size()));

  write_file(plane.folder / "again.json", record.at("pipeline").dump());
  CHECK(items_run(plane.run(plane.folder / "again.json"), "depth") == 0);
}

TEST_CASE("plan lists the work that run then does", "[dense]") {
  const PlaneRun plane;
  plane.write();
  const auto plan = [&](const Arguments& more) {
    Arguments arguments = run_command("dense", plane.input, plane.output, more);
    arguments[0] = "plan";
    return run_program(arguments).out;
  };
  const Json before = Json::parse(plan({"--json"}));
  CHECK_FALSE(fs::exists(plane.output));
  CHECK(before.at("disk_bytes").get<int>() >= 4 * 101 * 75 * 16);  // The depth and normal maps.
  const Json record = plane.run("dense");
  const Json after = Json::parse(plan({"--json"}));
  for (const auto& stage : record.at("stages").items()) {
    CHECK(items_run(before, stage.key()) == items_run(record, stage.key()));
    CHECK(items_run(after, stage.key()) == 0);
  }
  CHECK(after.at("disk_bytes").get<int>() == 0);
  CHECK_THAT(plan({}), Has("fuse_depth") && Has("8 items,      8 reused"));
}

TEST_CASE("a second run rewrites only what a change reaches", "[dense]") {
  PlaneRun plane;
  plane.write();
  plane.run("dense");
  const Snapshot before = snapshot(plane.output);
  Arguments more;
  std::vector<int> files_written;  // By save_views, save_depth and save.
  SECTION("a new place for the input and other threads") {
    fs::rename(plane.input, plane.folder / "moved");
    plane.input = plane.folder / "moved";
    more = {"--threads", "1"};
    files_written = {0, 0, 0};
  }
  SECTION("an option of fusion") {
    more = {"--set", "fuse.min_num_pixels=2"};
    files_written = {0, 0, 2};
  }
  SECTION("a photo") {
    plane.scene.photos[0].writable()(50, 30) = {};
    plane.write();
    files_written = {1, 8, 2};
  }
  SECTION("a pose") {
    plane.scene.model.views[0].camera_from_world.translation.x() += 1e-3;
    plane.write();
    files_written = {2, 8, 2};  // images.bin and frames.bin.
  }
  const Json record = plane.run("dense", more);
  CHECK(std::vector{items_run(record, "save_views"), items_run(record, "save_depth"),
                    items_run(record, "save")} == files_written);
  const Snapshot updated = snapshot(plane.output);
  CHECK(differences(before, updated).empty() == (files_written[2] == 0));
  fs::remove_all(plane.output);
  plane.run("dense", more);
  CHECK(differences(updated, snapshot(plane.output)) == Names{});
}

TEST_CASE("a depth map that is cut short is written again", "[dense]") {
  const PlaneRun plane;
  plane.write();
  plane.run("dense");
  const Snapshot before = snapshot(plane.output);
  fs::resize_file(map_file(plane.output, "depth", "2.png"), GENERATE(0, 1000));
  CHECK_THAT(refused_run("fuse", plane.output, plane.folder / "fused"),
             Has(map_file(plane.output, "depth", "2.png").string()));
  const Json record = plane.run("dense");
  CHECK(items_run(record, "save_depth") == 1);
  CHECK(items_run(record, "fuse") == 0);
  CHECK(differences(before, snapshot(plane.output)) == Names{});
}

TEST_CASE("dense overwrites neither its input nor another program's workspace", "[dense]") {
  const PlaneRun plane;
  plane.write();
  write_file(plane.output / "fused.ply", "by another program");
  const Snapshot before = snapshot(plane.folder.path());
  const Outcome in_place = run_program(run_command("dense", plane.input, plane.input / "."));
  CHECK(in_place.status == 2);
  CHECK_THAT(in_place.err, Has("it is an input of this run"));
  const Outcome elsewhere = run_program(run_command("dense", plane.input, plane.output));
  CHECK(elsewhere.status == 2);
  CHECK_THAT(elsewhere.err, Has("fused.ply: it exists"));
  CHECK(differences(before, snapshot(plane.folder.path())) == Names{});
}

}  // namespace
}  // namespace epiloom::test
