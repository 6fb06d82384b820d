#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/images.hpp"
#include "support/plane_run.hpp"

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
  SceneData scene = row_of_views({0, 0.01, 50});
  for (SparsePoint& point : scene.model.points) point.track.pop_back();
  StageRunner runner(cpu_device());
  runner.add("undistort", Json::object(), {{"scene", runner.hold(scene)}});
  const JobStatus status = runner.job().status();
  CHECK(status.stages.back().metrics.at("views_without_sources") == 3);
  CHECK_THAT(status.warnings.at(0), Has("no other view reaches min_triangulation_angle"));
  CHECK_THAT(status.warnings.at(2), Has("no view from another place overlaps it"));
}

TEST_CASE("what a reader presets is kept", "[views]") {
  SceneData scene = row_of_views({0, 1, 2, 3});
  if (GENERATE(false, true)) scene.model.points.clear();
  std::vector<View>& given = scene.model.views;
  given[0].sources = {3, 1};
  given[0].depth_range = {5, 60};
  given[1].source_count = 1;
  given[2].source_count = 0;
  StageRunner runner(cpu_device());
  const Ports outputs = runner.add("undistort", Json::object(), {{"scene", runner.hold(scene)}});
  const std::vector<View>& views = port<Scene>(outputs, "scene").model->views;
  CHECK(views[0].sources == std::vector{3, 1});
  CHECK(views[0].overlapping.size() == 3);
  CHECK(std::pair(views[0].depth_range.near, views[0].depth_range.far) == std::pair(5.0, 60.0));
  CHECK(views[1].sources.size() == 1);
  CHECK(views[2].sources.empty());
  CHECK(views[3].sources.size() == 3);
  CHECK(runner.job().status().warnings.empty());
  const DepthRange range =
      undistort(cpu_device(), scene, {{"depth_max", 9}}).model.views[0].depth_range;
  CHECK(std::pair(range.near, range.far) == std::pair(5.0, 9.0));
}

TEST_CASE("a view without tracks gets sources from the others' points", "[views]") {
  // The last has the points in frame, or only overlaps the others at the points' depth.
  SceneData scene = row_of_views({0, 1, GENERATE(2.0, 5.0)});
  for (SparsePoint& point : scene.model.points) point.track.pop_back();
  const View view = undistort(cpu_device(), scene).model.views[2];
  CHECK_THAT(view.sources, Catch::Matchers::UnorderedEquals(std::vector{0, 1}));
  CHECK(std::pair(view.depth_range.near, view.depth_range.far) == std::pair(7.5, 12.5));
}

TEST_CASE("points without tracks are used by projection", "[views]") {
  SceneData scene = row_of_views({0, 0.01, 0.5, 2, 20});
  for (SparsePoint& point : scene.model.points) {
    point.position.y() *= 4;
    point.track.clear();
  }
  const View view = undistort(cpu_device(), scene).model.views[0];
  CHECK(view.sources == std::vector{3, 2});
  CHECK(std::pair(view.depth_range.near, view.depth_range.far) == std::pair(7.5, 12.5));
}

TEST_CASE("poses alone give sources that see the surface, in any unit", "[views]") {
  constexpr int kViews = 100;
  const auto round = [](int i) {
    return Vec3d(std::sin(radians(3.6 * i)), 0, std::cos(radians(3.6 * i)));
  };
  const auto ahead = [](int) { return Vec3d(0, 0, 1); };
  struct Motion {
    const char* name;
    std::function<Vec3d(int)> centre, axis;
    double depth;
  };
  const std::vector<Motion> motions{
      {"inward", [&](int i) -> Vec3d { return -5 * round(i); }, round, 4},
      {"outward", round, round, 3},
      {"forward", [](int i) { return Vec3d(0, 0, 0.5 * i); }, ahead, 10},
      {"aerial", [](int i) { return Vec3d(20 * (i % 10), 3 * (i - i % 10), 0); }, ahead, 100},
      {"video", [](int i) { return Vec3d(0.01 * i, 0, 0); }, ahead, 1.5}};
  for (const Motion& motion : motions) {
    const auto choose = [&](double unit) {
      SceneData scene = row_of_views(std::vector<double>(kViews));
      scene.model.points.clear();
      for (int i = 0; i < kViews; ++i) {
        const Vec3d axis = motion.axis(i);
        const Rotation aim(Eigen::AngleAxisd(std::atan2(axis.x(), axis.z()), Vec3d::UnitY()));
        scene.model.views[i].name = std::to_string(i);
        scene.model.views[i].camera_from_world = Rigid3d{aim, unit * motion.centre(i)}.inverse();
      }
      return undistort(cpu_device(), scene).model;
    };
    INFO(motion.name);
    const Model model = choose(1);
    const View& view = model.views[44];
    CHECK(view.depth_range.near < motion.depth);
    CHECK(view.depth_range.far > motion.depth);
    const Vec3d point = view.camera_from_world.inverse() * (motion.depth * Vec3d(0.2, 0.2, 1));
    CHECK(std::ranges::count_if(view.sources, [&](int index) {
            const View& source = model.views[index];
            const Vec3d seen = source.camera_from_world * point;
            const double angle_rad =
                angle_between_rad(point - view.centre(), point - source.centre());
            return seen.head<2>().cwiseAbs().maxCoeff() < 0.4 * seen.z() &&
                   angle_rad > radians(2) && angle_rad < radians(40);
          }) >= 3);
    const View scaled = choose(1024).views[44];  // A power of two rounds nothing.
    CHECK(scaled.sources == view.sources);
    CHECK(scaled.depth_range.far == 1024 * view.depth_range.far);
  }
}

TEST_CASE("poses without points give a cloud", "[views]") {
  PlaneRun plane;
  plane.scene.model.points.clear();
  for (View& view : plane.scene.model.views) view.keypoints.clear();
  plane.write();
  CHECK_THAT(run_program(run_command("dense", plane.input, plane.output)).err,
             Has("the camera geometry"));
  CHECK(plane.cloud().points.size() > 101 * 75 / 2);
  CHECK(fraction_on_plane(plane.cloud(), kNearPlane) > 0.95);
}

}  // namespace
}  // namespace epiloom::test
