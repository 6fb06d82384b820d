#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/images.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

SceneData undistort(const Device& device, const SceneData& scene,
                    const Json& options = Json::object()) {
  StageRunner runner(device);
  const Ports outputs = runner.add("undistort", options, {{"scene", runner.hold(scene)}});
  return runner.fetch(port<Scene>(outputs, "scene"));
}

/// In grey levels, from what the view's pinhole camera would show of the plane.
double mean_color_error(const SceneData& scene, int view) {
  const Photo& photo = scene.photos[view];
  const Pinhole<double> camera = scene.model.camera_of(view).pinhole();
  double sum = 0;
  for (int y = 0; y < photo.height(); ++y) {
    for (int x = 0; x < photo.width(); ++x) {
      const Vec3d point = hit_plane(scene.model.views[view], camera.ray_through_centre(x, y));
      sum += std::abs(photo.view()(x, y).red - plane_color(point).x());
    }
  }
  return sum / static_cast<double>(photo.shape().count());
}

/// Views that look along z from these places on the x axis, at points 10 away that all of them see.
SceneData row_of_views(const std::vector<double>& places) {
  SceneData scene{{.cameras = {Camera::from(1, {20, 20, 8, 8}, 16, 16)}}};
  for (const double x : places) {
    scene.model.views.push_back(
        {.name = std::to_string(x), .camera_from_world = {.translation = {-x, 0, 0}}});
    scene.photos.push_back(make_photo({16, 16}, [](int, int) { return Color{}; }));
  }
  for (int i = 0; i < 10; ++i) {
    SparsePoint point{.position = {0, 0.1 * i, 10}};
    for (int view = 0; view < std::ssize(places); ++view) point.track.push_back({view, 0});
    scene.model.points.push_back(point);
  }
  return scene;
}

BACKEND_TEST_CASE("an undistorted photo shows what a pinhole camera would", "[views]") {
  const double radial = GENERATE(-0.25, 0.3);
  CAPTURE(radial);
  const SceneData result =
      undistort(device, plane_scene({.views = 2, .width = 151, .height = 113, .radial = radial}));
  const Camera& camera = result.model.cameras[0];
  CHECK(camera.model == CameraModel::pinhole);
  CHECK(camera.parameters[0] == 1.1 * 151);
  CHECK((camera.width > 151) == (radial < 0));
  REQUIRE(result.photos[1].shape() == Shape{camera.width, camera.height});
  // Bilinear blur and rounding cost about half a level; a slip of half a pixel costs over two.
  CHECK(mean_color_error(result, 1) < 0.8);
}

BACKEND_TEST_CASE("shrinking by a whole factor averages the pixels", "[views]") {
  const auto noise = [](int x, int y) { return (x * 73 + y * 151 + x * y * 29) % 256; };
  SceneData scene = row_of_views({0});
  scene.model.cameras[0] = Camera::from(1, {90, 90, 50, 30}, 111, 69);
  scene.photos[0] = make_photo(
      {111, 69}, [&](int x, int y) { return Color::from(Vec3f::Constant(float(noise(x, y)))); });
  const Photo expected = make_photo({37, 23}, [&](int x, int y) {
    int sum = 0;
    for (int i = 0; i < 9; ++i) sum += noise(3 * x + i % 3, 3 * y + i / 3);
    return Color::from(Vec3f::Constant(float(sum) / 9));
  });
  const SceneData result = undistort(device, scene, {{"max_image_size", 37}});
  // A mean of nine whole numbers is at least 1/18 from a tie, far more than floats are off by.
  CHECK(max_difference(result.photos[0], expected) == 0);
  const Mat3d intrinsics{{30, 0, 50 / 3.0}, {0, 30, 10}, {0, 0, 1}};
  CHECK((result.model.cameras[0].pinhole().matrix() - intrinsics).norm() < 1e-12);
}

BACKEND_TEST_CASE("a pinhole photo that fits is left as it is", "[views]") {
  const SceneData scene = plane_scene({.views = 2});
  const SceneData result = undistort(device, scene, {{"max_image_size", 101}});
  CHECK(max_difference(result.photos[1], scene.photos[1]) == 0);
}

CUDA_TEST_CASE("undistorting and shrinking match the CPU", "[views]") {
  SceneData scene = plane_scene({.views = 2});
  scene.model.cameras[0].model = CameraModel::opencv;
  scene.model.cameras[0].parameters = {110, 115, 52, 36, -0.2, 0.05, 0.01, -0.005};
  const Json options{{"max_image_size", 70}};
  // Fused multiply-adds may tip a rounding.
  CHECK(max_difference(undistort(device, scene, options).photos[1],
                       undistort(cpu_device(), scene, options).photos[1]) <= 1);
}

TEST_CASE("keypoints move with the pixels", "[views]") {
  const Model model =
      undistort(cpu_device(), plane_scene({.radial = -0.25}), {{"max_image_size", 64}}).model;
  CHECK(model.cameras[0].width == 64);
  for (const SparsePoint& point : model.points) {
    const View& view = model.views[point.track[1].view];
    const Vec2d pixel = model.cameras[0].pinhole().project(view.camera_from_world * point.position);
    CHECK((view.keypoints[point.track[1].keypoint].pixel - pixel).norm() < 1e-8);  // Exact data.
  }
}

TEST_CASE("sources have a useful angle", "[views]") {
  // From the first view the others are 0.06, 2.9, 11 and 63 degrees away.
  const SceneData scene = row_of_views({0, 0.01, 0.5, 2, 20});
  const auto first_view = [&](const Json& options) {
    return undistort(cpu_device(), scene, options).model.views[0];
  };
  CHECK(first_view({{"num_sources", 1}}).sources == std::vector{3});
  CHECK(first_view({{"min_triangulation_angle", 5}}).sources == std::vector{3, 4});
  const View view = first_view(Json::object());
  CHECK_THAT(view.sources, Catch::Matchers::UnorderedEquals(std::vector{2, 3, 4}));
  CHECK(view.overlapping == std::vector{1, 2, 3, 4});
}

TEST_CASE("the depth range surrounds the sparse points unless it is given", "[views]") {
  const auto range_with = [](const Json& options) {
    const View view = undistort(cpu_device(), row_of_views({0, 2}), options).model.views[0];
    return std::vector{view.depth_range.near, view.depth_range.far};
  };
  CHECK(range_with(Json::object()) == std::vector{7.5, 12.5});
  CHECK(range_with({{"depth_min", 1}, {"depth_max", 100}}) == std::vector{1.0, 100.0});
  CHECK(range_with({{"depth_min", 20}}) == std::vector{20.0, 40.0});
  CHECK(range_with({{"depth_max", 4}}) == std::vector{2.0, 4.0});
  CHECK_THAT(REFUSAL(range_with({{"depth_min", 5}, {"depth_max", 5}})), Has("must be less"));
}

TEST_CASE("a view without sources is reported with the reason", "[views]") {
  SceneData scene = row_of_views({0, 0.01, 5});
  for (SparsePoint& point : scene.model.points) point.track.pop_back();
  StageRunner runner(cpu_device());
  runner.add("undistort", Json::object(), {{"scene", runner.hold(scene)}});
  const JobStatus status = runner.job().status();
  CHECK(status.stages.back().metrics.at("views_without_sources") == 3);
  CHECK_THAT(status.warnings.at(0), Has("no other view reaches min_triangulation_angle"));
  CHECK_THAT(status.warnings.at(2), Has("it shares no sparse point"));
}

}  // namespace
}  // namespace epiloom::test
