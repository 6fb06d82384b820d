#include "epiloom/multi_view_stereo.hpp"
#include "epiloom/random.hpp"
#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/property.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

std::vector<DepthMap> match(const Device& device, const SceneData& scene,
                            const std::string& type = "patchmatch",
                            const Json& options = Json::object()) {
  return registry()
      .create_as<MultiViewStereo>(type, options)
      ->run(device, scene.model, scene.photos);
}

struct Tally {
  double pixels = 0;
  double estimated = 0;
  double right = 0;          ///< Within 1% of the depth.
  double right_normals = 0;  ///< Within 15 degrees as well.

  double recall() const { return right / pixels; }
  double precision() const { return right / estimated; }
};

/// Over the pixels whose true point, in the world, is `wanted`; the sky's is NaN.
Tally tally(
    const SceneData& scene, const std::vector<DepthMap>& maps,
    const std::function<bool(const Vec3d&)>& wanted = [](const Vec3d& point) {
      return point.allFinite();
    }) {
  Tally sum;
  for (int view = 0; view < scene.model.view_count(); ++view) {
    if (maps[view].depth.empty()) continue;
    const ImageView<const float> truth = scene.truth[view].depth.view();
    const Pinhole<double> camera = scene.model.camera_of(view).pinhole();
    const Rigid3d world_from_camera = scene.model.views[view].camera_from_world.inverse();
    for (int y = 0; y < truth.height; y += 2) {
      for (int x = y % 3; x < truth.width; x += 3) {
        const double depth = truth(x, y) > 0 ? truth(x, y) : NAN;
        if (!wanted(world_from_camera * Vec3d(depth * camera.ray_through_centre(x, y)))) continue;
        const bool right = std::abs(maps[view].depth.view()(x, y) - depth) <= 0.01 * depth;
        const float cosine = load_vector(maps[view].normals.view(), x, y)
                                 .dot(load_vector(scene.truth[view].normals.view(), x, y));
        sum.pixels += 1;
        sum.estimated += maps[view].depth.view()(x, y) > 0 ? 1 : 0;
        sum.right += right ? 1 : 0;
        sum.right_normals += right && cosine > std::cos(radians(15)) ? 1 : 0;
      }
    }
  }
  REQUIRE(sum.pixels > 100);
  return sum;
}

/// Whether a map keeps the promises of `DepthMap`.
bool is_well_formed(const DepthMap& map, const Pinhole<double>& camera) {
  for (int y = 0; y < map.depth.height(); ++y) {
    for (int x = 0; x < map.depth.width(); ++x) {
      const float depth = map.depth.view()(x, y);
      const Vec3f normal = load_vector(map.normals.view(), x, y);
      const bool known = depth > 0 && std::isfinite(depth) && std::abs(normal.norm() - 1) < 1e-3 &&
                         normal.dot(camera.cast<float>().ray_through_centre(x, y)) < 1e-3 &&
                         map.confidence.view()(x, y) > 0;
      if (!known && !(depth == 0 && normal.isZero(0) && map.confidence.view()(x, y) == 0))
        return false;
    }
  }
  return true;
}

Photo noise_like(const Photo& photo) {
  return make_photo(photo.shape(), [](int x, int y) {
    return Color::from(Vec3f::Constant(255 * Random(x, y).uniform()));
  });
}

/// The mean of one plane over the middle of the image, which all of the plane's views see.
double mean_of_middle(const Image<std::uint8_t>& image, int plane) {
  double sum = 0;
  int count = 0;
  for (int y = image.height() / 3; y < 2 * image.height() / 3; ++y) {
    for (int x = image.width() / 2; x < 2 * image.width() / 3; ++x, ++count)
      sum += image.view()(x, y, plane);
  }
  return sum / count;
}

const Json kQuickSweep{{"num_iterations", 3}, {"window_radius", 3}, {"num_samples", 4}};

}  // namespace

// The bounds leave a few points for another seed or back end.
BACKEND_TEST_CASE("patchmatch reconstructs the street", "[patchmatch]") {
  const SceneData scene = synthetic_scene(device, {{"views", 6}, {"width", 421}, {"height", 315}});
  const std::vector<DepthMap> maps = match(device, scene);
  const Tally all = tally(scene, maps);
  CHECK(all.precision() > 0.96);
  CHECK(all.recall() > 0.87);  // A few percent are not seen by two other views.
  CHECK(all.right_normals > 0.85 * all.right);
  CHECK(is_well_formed(maps[2], scene.model.camera_of(2).pinhole()));

  const Tally blank_wall = tally(scene, maps, [](const Vec3d& point) {
    return std::abs(point.x() - 2) < 0.85 && std::abs(point.y()) < 1e-3 &&
           std::abs(point.z() - 2) < 0.5;
  });
  CHECK(blank_wall.recall() > 0.9);
  const Tally poles =
      tally(scene, maps, [](const Vec3d& point) { return point.y() < -0.4 && point.z() > 1.3; });
  CHECK(poles.recall() > 0.7);  // They are about five pixels wide.
  const Tally sky = tally(scene, maps, [](const Vec3d& point) { return !point.allFinite(); });
  CHECK(sky.estimated < 0.02 * sky.pixels);
}

BACKEND_TEST_CASE("patchmatch leaves the sky empty in noisy photos", "[patchmatch]") {
  const SceneData scene =
      synthetic_scene(device, {{"width", 421}, {"height", 315}, {"noise", 4}, {"seed", 2}});
  const Tally sky = tally(scene, match(device, scene, "patchmatch", {{"quality", "fast"}}),
                          [](const Vec3d& point) { return !point.allFinite(); });
  CHECK(sky.estimated < 0.05 * sky.pixels);
}

BACKEND_TEST_CASE("patchmatch takes views of mixed size, roll and exposure", "[patchmatch]") {
  const SceneData scene =
      synthetic_scene(device, {{"views", 8}, {"width", 410}, {"height", 200}, {"mixed", true}});
  const std::vector<DepthMap> maps = match(device, scene);
  for (int view = 1; view < 5; ++view) {
    std::vector<DepthMap> one(maps.size());
    one[view] = maps[view];
    CAPTURE(view);
    CHECK(tally(scene, one).precision() > 0.85);
    CHECK(tally(scene, one).recall() > 0.5);  // The portrait view shows much that few others do.
  }
}

BACKEND_TEST_CASE("patchmatch finds depth outside the hinted range", "[patchmatch]") {
  SceneData scene = plane_scene();
  for (const DepthRange range : {DepthRange{0.8, 1.5}, DepthRange{12, 30}}) {
    for (View& view : scene.model.views) view.depth_range = range;
    CAPTURE(range.near);
    CHECK(tally(scene, match(device, scene)).recall() > 0.6);
  }
}

BACKEND_TEST_CASE("patchmatch works on a pair, at each quality", "[patchmatch]") {
  const SceneData scene = plane_scene({.views = 2});
  for (const char* quality : {"fast", "default", "best"}) {
    const Tally all = tally(scene, match(device, scene, "patchmatch", {{"quality", quality}}));
    CAPTURE(quality);
    CHECK(all.precision() > 0.9);
    CHECK(all.recall() > 0.7);  // The views overlap by 86%.
  }
}

BACKEND_TEST_CASE("patchmatch finds the useful ones among 512 sources", "[patchmatch]") {
  SceneData scene = plane_scene({.width = 61, .height = 31});
  for (View& view : scene.model.views) view.sources.clear();
  for (int i = 0; i < 509; ++i) {
    View decoy = scene.model.views[2 + i % 2];
    decoy.name = std::to_string(i);
    scene.model.views[1].sources.push_back(scene.model.view_count());
    scene.model.views.push_back(decoy);
    scene.photos.push_back(make_photo(scene.photos[0].shape(), [](int, int) {
      return Color{90, 90, 90, 0};
    }));
  }
  std::ranges::copy(std::array{0, 2, 3}, std::back_inserter(scene.model.views[1].sources));
  CHECK(tally(scene, match(device, scene, "patchmatch", {{"filter_min_num_consistent", 0}}))
            .recall() > 0.7);
}

BACKEND_TEST_CASE("patchmatch_sweep recovers a slanted plane", "[patchmatch]") {
  const SceneData scene = plane_scene();
  for (const Json& changes : {Json::object(), Json{{"window_radius", 6}, {"window_step", 2}},
                              Json{{"geom_consistency", false}}}) {
    Json options = kQuickSweep;
    options.update(changes);
    const std::vector<DepthMap> maps = match(device, scene, "patchmatch_sweep", options);
    CAPTURE(options.dump());
    CHECK(tally(scene, maps).precision() > 0.9);
    CHECK(tally(scene, maps).recall() >
          0.6);  // The edges of the outer views have no two witnesses.
    CHECK(is_well_formed(maps[0], scene.model.camera_of(0).pinhole()));
  }
}

BACKEND_TEST_CASE("the filter of patchmatch_sweep follows its options", "[patchmatch]") {
  const SceneData scene = plane_scene({.views = 3, .width = 41, .height = 31});
  const auto kept = [&](const Json& changes) {
    Json options{{"num_iterations", 1}, {"window_radius", 20}, {"window_step", 2}};
    options.update(changes);
    const Tally all = tally(scene, match(device, scene, "patchmatch_sweep", options));
    return all.estimated / all.pixels;
  };
  CHECK(kept({{"filter_min_triangulation_angle", 179}}) == 0);
  CHECK(kept({{"filter_min_triangulation_angle", 179}, {"filter", false}}) == 1);
}

BACKEND_TEST_CASE("a source that shows something else is not selected and confirms nothing",
                  "[patchmatch]") {
  SceneData scene = plane_scene();
  scene.photos[3] = noise_like(scene.photos[3]);
  scene.model.views[1].sources = {0, 3, 2};
  scene.model.views[3].sources.clear();
  for (const auto& [type, options] :
       {std::pair{"patchmatch", Json::object()}, std::pair{"patchmatch_sweep", kQuickSweep}}) {
    StageRunner runner(device);
    const Ports ports = runner.add(type, options, {{"scene", runner.hold(scene)}});
    const SourceUse use = runner.job().run_for(port<DepthMaps>(ports, "depth").source_use)[1];
    CAPTURE(type);
    REQUIRE(use.selection.shape() == Shape{101, 75, 3});
    for (const int plane : {0, 2}) {
      CHECK(mean_of_middle(use.selection, plane) > 0.75 * 255);
      CHECK(mean_of_middle(use.consistent, plane) > 0.9);
    }
    CHECK(mean_of_middle(use.selection, 1) < 0.3 * 255);
    CHECK(mean_of_middle(use.consistent, 1) == 0);
  }
}

BACKEND_TEST_CASE("both stereo stages give well-formed maps for any size and content",
                  "[patchmatch]") {
  check_property(
      [&] {
        SceneData scene = plane_scene(
            {.views = any_int(2, 4), .width = any_int(1, 20), .height = any_int(1, 20)});
        const auto grey = static_cast<std::uint8_t>(any_int(0, 255));
        for (Photo& photo : scene.photos) {
          const int kind = any_int(0, 2);
          if (kind == 1) photo = noise_like(photo);
          if (kind == 2)
            photo = make_photo(photo.shape(), [&](int, int) { return Color{grey, grey, grey, 0}; });
        }
        if (any_int(0, 1) == 1) scene.model.views[1].camera_from_world = any_pose(5);
        const Json keep_all{{"filter_min_num_consistent", 0}};
        for (const char* type : {"patchmatch", "patchmatch_sweep"}) {
          for (const DepthMap& map : match(device, scene, type, keep_all))
            RC_ASSERT(is_well_formed(map, scene.model.camera_of(0).pinhole()));
        }
      },
      15);
}

BACKEND_TEST_CASE("both stereo stages repeat bit for bit", "[patchmatch]") {
  const SceneData scene = synthetic_scene(device, {{"width", 96}, {"height", 64}});
  for (const auto& [type, options] :
       {std::pair{"patchmatch", Json::object()}, std::pair{"patchmatch_sweep", kQuickSweep}}) {
    const DepthMap first = match(device, scene, type, options)[1];
    const DepthMap second = match(device, scene, type, options)[1];
    CHECK(std::ranges::equal(first.depth.values(), second.depth.values()));
    CHECK(std::ranges::equal(first.normals.values(), second.normals.values()));
  }
}

CUDA_TEST_CASE("the stereo stages score as on the CPU", "[patchmatch]") {
  const SceneData scene = synthetic_scene(device, {{"width", 421}, {"height", 315}});
  for (const auto& [type, options] :
       {std::pair{"patchmatch", Json::object()}, std::pair{"patchmatch_sweep", kQuickSweep}}) {
    // Texture units round their weights, so the two searches part ways; only their quality agrees.
    CHECK_THAT(tally(scene, match(device, scene, type, options)).recall(),
               WithinAbs(tally(scene, match(cpu_device(), scene, type, options)).recall(), 0.01));
  }
}

}  // namespace epiloom::test
