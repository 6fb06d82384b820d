// Files that COLMAP and other programs wrote, against the values published with them.

#include "epiloom/lens.hpp"
#include "io/colmap_map.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"
#include "support/stages.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

using Ids = std::vector<std::uint32_t>;

Ids view_ids(const Model& model) {
  Ids ids;
  for (const View& view : model.views) ids.push_back(view.id);
  return ids;
}

struct Reprojection {
  int observations = 0;
  double mean_error_px = 0;
};

Reprojection reproject(const Model& model) {
  int count = 0;
  double sum = 0;
  for (const SparsePoint& point : model.points) {
    for (const auto& [index, keypoint] : point.track) {
      const View& view = model.views[index];
      const Vec2d pixel =
          model.camera_of(index).lens().project(view.camera_from_world * point.position);
      sum += (pixel - view.keypoints.at(keypoint).pixel).norm();
      ++count;
    }
  }
  return {count, sum / count};
}

// Each tolerance is the last digit of the published value.

TEST_CASE("COLMAP's text model", "[colmap][samples]") {
  const auto folder = find_sample("colmap_text");
  if (!folder) return;
  const Model model = io::read_model(*folder);
  REQUIRE(model.cameras.size() == 1);
  CHECK(model.cameras[0].model == CameraModel::simple_pinhole);
  CHECK(model.cameras[0].width == 1919);
  CHECK(model.cameras[0].height == 1079);
  CHECK_THAT(model.cameras[0].parameters[0], WithinAbs(1847.53, 0.01));
  CHECK(view_ids(model) == Ids{4, 3, 1, 2});
  REQUIRE(model.points.size() == 1039);
  CHECK(model.points[0].id == 708);
  CHECK(model.points[0].position == Vec3d(-2.39675, 4.62278, 13.2759));
  CHECK(reproject(model).observations == 3355);
  CHECK_THAT(reproject(model).mean_error_px, WithinAbs(0.3465, 1e-4));
  const auto view = std::ranges::find(model.views, "00.jpg", &View::name);
  REQUIRE(view != model.views.end());
  CHECK((view->centre() - Vec3d(-3.453296, 2.278669, 0.308311)).norm() < 1e-6);
}

TEST_CASE("kapture's text model with commas", "[colmap][samples]") {
  const auto folder = find_sample("colmap_text_commas");
  if (!folder) return;
  const Model model = io::read_model(*folder);
  CHECK(model.cameras.size() == 2);
  CHECK(model.points.empty());
  REQUIRE(model.view_count() == 6);
  CHECK(model.views[0].id == 1);
  CHECK(model.views[0].name == "rightraw/frame_000000001.jpg");
  CHECK(model.views[0].camera_from_world.translation.x() == 2.7109402281860904);
  CHECK(model.camera_of(0).id == 2);
  CHECK(model.camera_of(0).model == CameraModel::opencv_fisheye);
  CHECK(model.camera_of(0).pixel_count() == 848 * 800);
}

TEST_CASE("COLMAP's binary model is read and written back byte for byte", "[colmap][samples]") {
  const auto folder = find_sample("colmap_bin");
  if (!folder) return;
  const Model model = io::read_model(*folder);
  CHECK(model.cameras.at(0).id == 0);
  CHECK(model.cameras.at(0).parameters[0] == 10714.9921875);
  CHECK_THAT(view_ids(model), Catch::Matchers::UnorderedEquals(Ids{0, 1, 2, 4}));
  REQUIRE(model.points.size() == 1465);
  CHECK(model.points[0].id == 7);
  CHECK_THAT(model.points[0].position.x(), WithinAbs(153.0329285, 1e-7));
  CHECK(reproject(model).observations == 4673);
  CHECK(reproject(model).mean_error_px < 1e-9);
  for (const std::string_view part : std::span(io::kModelParts).first(3)) {
    INFO(part);
    const bool same = io::encode_model_part(model, part, io::ModelFormat::binary) ==
                      read_file(io::model_file(*folder, part, io::ModelFormat::binary));
    CHECK(same);
  }
}

TEST_CASE("COLMAP's rigs and frames", "[colmap][samples]") {
  const auto folder = find_sample(GENERATE("colmap_rig_bin", "colmap_rig_text"));
  if (!folder) return;
  const Model model = io::read_model(*folder);
  CHECK(view_ids(model) == Ids{2, 1, 4, 3, 6, 5});
  CHECK(model.frames.size() == 3);
  REQUIRE(model.rigs.size() == 1);
  CHECK(model.rigs[0].sensors.at(0).id.id == 1);
  const Rigid3d second = model.rigs[0].sensors.at(1).sensor_from_rig.value();
  CHECK_THAT(second.rotation.w(), WithinAbs(-1, 1e-8));
  CHECK_THAT(second.translation.x(), WithinAbs(-0.06400014, 1e-8));

  const io::ModelFormat format = io::find_model(*folder).value();
  const TempFolder without_rigs;
  for (const std::string_view part : std::span(io::kModelParts).first(3)) {
    fs::copy(io::model_file(*folder, part, format), without_rigs.path());
  }
  for (const View& view : io::read_model(without_rigs.path()).views) {
    const View& composed = *std::ranges::find(model.views, view.id, &View::id);
    CHECK((composed.centre() - view.centre()).norm() < 1e-12);  // Rounding.
  }
}

TEST_CASE("COLMAP's depth and normal maps", "[colmap][samples]") {
  const auto folder = find_sample("colmap_maps");
  if (!folder) return;
  const Image<float> depth = io::read_map(Stream(), *folder / "depth_maps/0005.jpg.geometric.bin");
  const Image<float> normals =
      io::read_map(Stream(), *folder / "normal_maps/0005.jpg.geometric.bin");
  REQUIRE(depth.shape() == Shape{192, 128, 1});
  REQUIRE(normals.shape() == Shape{192, 128, 3});
  CHECK(std::ranges::count_if(depth.values(), [](float z) { return z > 0; }) == 21'147);
  CHECK(depth.view()(96, 64) == 7.9464912F);
  CHECK((load_vector(normals.view(), 96, 64) - Vec3f(0.438656, -0.454468, -0.775268)).norm() <
        1e-6);
}

TEST_CASE("COLMAP's dense workspace fuses onto its plane", "[colmap][samples]") {
  const auto folder = find_sample("colmap_dense");
  if (!folder) return;
  CHECK(view_ids(io::read_model(*folder / "sparse")) == Ids{5, 11, 30, 2, 7});
  const Image<float> depth = io::read_map(Stream(), map_file(*folder, "depth", "a.png"));
  CHECK_THAT(depth.view()(40, 5), WithinAbs(4.333095, 1e-6));
  // The tests' own reader, which checks our files, agrees with COLMAP's.
  const PlyCloud theirs = read_ply(*folder / "fused.ply");
  REQUIRE(theirs.points.size() == 555);
  CHECK(theirs.points[0].views == Ids{1, 3, 2, 4, 0});

  const TempFolder output;
  run_pipeline("fuse", *folder, output.path());
  const PlyCloud ours = read_ply(output / "fused.ply");
  CHECK(ours.points.size() >= theirs.points.size());
  CHECK(fraction_on_plane(ours, 0.03) == 1);  // The maps' pixel centres are half a pixel off ours.
}

}  // namespace
}  // namespace epiloom::test
