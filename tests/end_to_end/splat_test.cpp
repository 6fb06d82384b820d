// What the `splat` pipeline writes for trainers.

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "io/photo_file.hpp"
#include "io/point_file.hpp"
#include "io/scene_files.hpp"
#include "io/thinning.hpp"
#include "support/catch.hpp"
#include "support/plane_run.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

/// Runs `splat` on the exact maps, and returns `run.json`.
Json run_splat(const PlaneRun& plane, const Arguments& more) {
  plane.write();
  write_file(plane.folder / "exact.json", R"({"version": 1, "extends": "splat", "stages": {
      "depth": {"type": "read_depth", "path": "${input}"}, "save_depth": null}})");
  return plane.run(plane.folder / "exact.json", more);
}

TEST_CASE("transforms.json reads back as it was written", "[splat]") {
  const TempFolder folder;
  check_property([&] {
    const Vec3d origin = any_int(0, 1) * any_vector(5e6);
    Model model;
    for (int view = any_int(1, 4); view > 0; --view) {
      const Pinhole<double> pinhole{any_real(1, 9e3), any_real(1, 9e3), any_real(0, 99),
                                    any_real(0, 99)};
      model.views.push_back({.name = fmt::format("é \"{}\".jpg", view),
                             .camera = int(model.cameras.size()),
                             .camera_from_world = any_pose(50) * Rigid3d{.translation = -origin}});
      model.cameras.push_back(Camera::from(0, pinhole, any_int(1, 9000), any_int(1, 9000)));
    }
    write_file(folder / "t.json", io::encode_transforms(model, {".png", "none.ply", true, origin}));
    const io::SceneFiles read = io::read_transforms(folder / "t.json");
    RC_ASSERT(read.views.size() == model.views.size());
    for (int view = 0; view < model.view_count(); ++view) {
      const View& written = model.views[view];
      const View& found = read.model.views[view];
      const Camera camera = read.views[view].camera({});
      RC_ASSERT(found.name == written.name);
      RC_ASSERT(read.views[view].mask == folder / "masks" / (written.name + ".png"));
      RC_ASSERT((found.centre() - written.centre()).norm() < 1e-7);  // Doubles step by 1e-9 there.
      RC_ASSERT(found.camera_from_world.rotation.angularDistance(
                    written.camera_from_world.rotation) < 1e-12);
      RC_ASSERT(camera.parameters == model.camera_of(view).parameters);
      RC_ASSERT(camera.width == model.camera_of(view).width);
      RC_ASSERT(camera.height == model.camera_of(view).height);
    }
  });
}

TEST_CASE("thinning gives a sparse half as many points as a dense half", "[splat]") {
  std::vector<Vec3f> points;
  for (int y = 0; y < 100; ++y) {
    for (int x = 0; x < 1050; ++x) points.emplace_back(x < 50 ? x : 50 + (x - 50) / 20.0, y, 0);
  }
  const std::vector<std::size_t> chosen = io::choose_evenly(points, 700);
  CHECK(std::set(chosen.begin(), chosen.end()).size() == 700);
  const auto sparse = std::ranges::count_if(chosen, [&](auto i) { return points[i].x() < 50; });
  CHECK((sparse > 315 && sparse < 385));  // A random choice would give it 33.
  CHECK(io::choose_evenly(std::span(points).first(5), 700).size() == 5);
}

TEST_CASE("splat's poses and depth and seeds agree near a far model's cameras", "[splat]") {
  const Vec3d offset(5e6, 4e5, 250);
  const PlaneRun plane({.offset = offset});
  run_splat(plane, {"--set", "save_splat.num_points=500"});
  const io::SceneFiles read = io::read_transforms(plane.output / "transforms.json");
  const Model colmap = io::read_model(plane.output / "sparse/0");
  REQUIRE((read.model.points.size() == 500 && colmap.points.size() == 500));
  const Vec3d origin = plane.scene.model.views[0].centre() - colmap.views[0].centre();
  CHECK((origin - offset).norm() < 5);
  double farthest = 0;
  for (int i = 0; i < 500; ++i) {
    farthest = std::max({farthest, distance_from_plane(read.model.points[i].position - offset),
                         distance_from_plane(colmap.points[i].position + origin - offset)});
  }
  CHECK(farthest < 1e-5);

  const Json frame = Json::parse(read_file(plane.output / "transforms.json"))["frames"][1];
  CHECK(fs::exists(plane.output / frame["file_path"].get<std::string>()));
  const io::DeepPhoto depth = io::decode_deep_photo(
      Stream(), read_file(plane.output / frame["depth_file_path"].get<std::string>()));
  CHECK(depth.samples.view()(40, 5) ==
        std::lround(1000 * plane.scene.truth[1].depth.view()(40, 5)));
}

TEST_CASE("a depth that 16 bits cannot hold is never written as another", "[splat]") {
  const PlaneRun plane;
  plane.scene.truth[1].depth.writable()(40, 5) = 70;
  const Json record = run_splat(plane, {});
  CHECK(metric(record, "save_splat", "pixels_out_of_range") == 1);
  CHECK(io::decode_deep_photo(Stream(), read_file(plane.output / "depths/1.png.png"))
            .samples.view()(40, 5) == 0);

  run_splat(plane, {"--set", "views.depth_max=80"});
  CHECK_THAT(read_file(plane.output / "transforms.json"), Has("depths/1.png.npy"));
  const std::string npy = read_file(plane.output / "depths/1.png.npy");
  REQUIRE(npy.size() == 128 + 101 * 75 * sizeof(float));
  CHECK_THAT(npy.substr(10, 118), Has("'shape': (75, 101)"));
  float value = 0;
  std::memcpy(&value, &npy[128 + (5 * 101 + 40) * sizeof value], sizeof value);
  CHECK(value == 70'000);
}

}  // namespace
}  // namespace epiloom::test
