#include <fmt/format.h>

#include <set>

#include "epiloom/lens.hpp"
#include "scenes/bundle.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/images.hpp"
#include "support/plane_run.hpp"
#include "support/skip.hpp"

namespace epiloom::test {
namespace {

constexpr double kDomeRadius = 4;
constexpr Camera kPanorama{3, CameraModel::equirectangular, 192, 96, {192, 96}};
constexpr Camera kRoundFisheye{
    3, CameraModel::simple_fisheye, 140, 140, {42, 70, 70}};  // 191 degrees.

Vec3d off_z_axis(double angle_rad, double azimuth_rad) {
  return Eigen::AngleAxisd(azimuth_rad, Vec3d::UnitZ()) *
         Vec3d(std::sin(angle_rad), 0, std::cos(angle_rad));
}

/// The grey on the inside of a sphere around the origin. No wave is shorter than 9 degrees.
double dome_grey(const Vec3d& point) {
  double grey = 128;
  for (int i = 0; i < 9; ++i) {
    const double along = point.x() * std::cos(2.4 * i) + point.y() * std::sin(2.4 * i) +
                         point.z() * std::cos(1.1 * i + 1);
    grey += 12 * std::sin((2.5 + 0.55 * i) * along + i);
  }
  return grey;
}

Vec3d hit_dome(const Rigid3d& world_from_camera, const Vec3d& direction) {
  const Vec3d& centre = world_from_camera.translation;
  const Vec3d ray = world_from_camera.rotation * direction.normalized();
  const double along = centre.dot(ray);
  return centre +
         (std::sqrt(square(along) - centre.squaredNorm() + square(kDomeRadius)) - along) * ray;
}

/// Photos from inside the sphere, and points on it that all of them have in frame.
SceneData dome_scene(const Camera& camera, int photos) {
  SceneData scene{{.cameras = {camera}}};
  const Lens<double> lens = camera.lens();
  for (int i = 0; i < photos; ++i) {
    const Rigid3d pose{Rotation(Eigen::AngleAxisd(0.05 * i, Vec3d(1, 2, 2) / 3)),
                       0.5 * Vec3d(std::cos(2.4 * i), std::sin(2.4 * i), i % 2 - 0.5)};
    scene.model.views.push_back(
        {.id = 2U + i, .name = fmt::format("a.b/{}.png", i), .camera_from_world = pose.inverse()});
    scene.photos.push_back(make_photo({camera.width, camera.height}, [&](int x, int y) {
      const std::optional<Vec3d> ray = unproject(lens, {x + 0.5, y + 0.5});
      return Color::from(Vec3f::Constant(ray ? float(dome_grey(hit_dome(pose, *ray))) : 0));
    }));
  }
  for (std::uint32_t i = 0; i < 200; ++i) {
    const double z = 1 - (i + 0.5) / 100;
    SparsePoint point{i + 1, kDomeRadius * off_z_axis(std::acos(z), 2.4 * i)};
    for (int index = 0; index < photos; ++index) {
      View& view = scene.model.views[index];
      const Vec3d seen = view.camera_from_world * point.position;
      const Vec2d pixel = lens.project(seen);
      if (camera.model != CameraModel::equirectangular && seen.z() < 0) continue;
      point.track.push_back({index, std::uint32_t(view.keypoints.size())});
      view.keypoints.push_back({pixel, point.id});
    }
    if (!point.track.empty()) scene.model.points.push_back(point);
  }
  return scene;
}

struct Straightened {
  Model model;
  std::vector<Photo> photos;
  std::vector<ViewMask> masks;  ///< For each view; empty for one without.
};

Straightened straighten(const Device& device, const SceneData& data,
                        const Json& options = Json::object(), const ViewMask& mask = {}) {
  const auto run = [&](auto results) {
    StageRunner runner(device);
    Scene scene = runner.hold(data);
    if (!mask.empty()) scene.masks.assign(data.photos.size(), runner.hold(mask));
    scene = port<Scene>(runner.add("undistort", options, {{"scene", scene}}), "scene");
    scene.masks.resize(scene.photos.size());
    return std::pair(*scene.model, runner.job().run_for(scene.*results));
  };
  auto [model, photos] = run(&Scene::photos);
  return {model, photos, run(&Scene::masks).second};
}

/// In grey levels, from what the view's pinhole camera would show of the sphere. Checks that the
/// masked pixels are black.
double mean_dome_error(const Straightened& scene, int view) {
  const Photo& photo = scene.photos[view];
  const ViewMask& mask = scene.masks[view];
  const Pinhole<double> camera = scene.model.camera_of(view).pinhole();
  const Rigid3d pose = scene.model.views[view].camera_from_world.inverse();
  double sum = 0;
  int count = 0;
  int masked_sum = 0;
  for (int y = 0; y < photo.height(); y += 2) {
    for (int x = 0; x < photo.width(); x += 2) {
      const int grey = photo.view()(x, y).red;
      if (!mask.empty() && mask.view()(x, y) == 0) {
        masked_sum += grey;
        continue;
      }
      sum += std::abs(grey - dome_grey(hit_dome(pose, camera.ray_through_centre(x, y))));
      ++count;
    }
  }
  CHECK(masked_sum == 0);
  return sum / count;
}

/// `typical_camera`, with a tenth of its pixels each way.
Camera small_camera(int id) {
  Camera camera = typical_camera(static_cast<CameraModel>(id));
  camera.id = id + 1;
  camera.width /= 10;
  camera.height /= 10;
  for (int i = 0; i < focal_count(camera.model) + 2; ++i) camera.parameters[i] /= 10;
  return camera;
}

/// Runs the installed COLMAP, and tells whether it succeeded.
bool colmap_succeeds(const TempFolder& folder, const std::string& arguments) {
  return std::system(
             fmt::format("cd '{}' && colmap {} >colmap.log 2>&1", folder.path().string(), arguments)
                 .c_str()) == 0;
}

TEST_CASE("unprojecting undoes every model, also past 90 degrees", "[lenses]") {
  for (int id = 0; id < std::ssize(camera_models()); ++id) {
    const Lens<double> lens = small_camera(id).lens();
    INFO(info(lens.model).name);
    const bool sees_behind =
        lens.model == CameraModel::simple_fisheye || lens.model == CameraModel::fisheye ||
        lens.model == CameraModel::eucm || lens.model == CameraModel::equirectangular;
    for (int degrees = 0; degrees <= (sees_behind ? 120 : 45); degrees += 5) {
      const Vec3d ray = off_z_axis(radians(degrees), degrees);
      // Newton's method stops at 1e-12.
      CHECK((unproject(lens, lens.project(ray)).value() - ray).norm() < 1e-10);
    }
  }
}

BACKEND_TEST_CASE("every model is redrawn as a pinhole would see it", "[lenses]") {
  for (int id = 0; id < static_cast<int>(CameraModel::equirectangular); ++id) {
    INFO(camera_models()[id].name);
    const SceneData scene = dome_scene(small_camera(id), 1);
    const Straightened cropped = straighten(device, scene);
    REQUIRE(cropped.photos.size() == 1);
    CHECK(cropped.masks[0].empty());
    // Bilinear blur and rounding cost about half a level; a slip of half a pixel costs over two.
    CHECK(mean_dome_error(cropped, 0) < 1);
    const Straightened whole = straighten(device, scene, {{"blank_pixels", 1}});
    CHECK(whole.masks[0].empty() == !scene.model.cameras[0].lens().distorts());
    CHECK(mean_dome_error(whole, 0) < 1);
  }
}

BACKEND_TEST_CASE("what lies past the fold of a lens is blank", "[lenses]") {
  // r (1 - r²) peaks at r = 0.577, which is 28.9 pixels from the centre.
  const Straightened result =
      straighten(device, dome_scene({1, CameraModel::simple_radial, 80, 80, {50, 40, 40, -1}}, 1),
                 {{"min_scale", 1}});
  CHECK(result.masks[0].view()(68, 40) == 255);
  CHECK(result.masks[0].view()(69, 40) == 0);
  CHECK(result.photos[0].view()(69, 40).red == 0);
}

BACKEND_TEST_CASE("a mask is warped as its photo is", "[lenses]") {
  SceneData scene = dome_scene(GENERATE(small_camera(4), kRoundFisheye), 1);
  const ViewMask mask(Stream(), scene.photos[0].shape());
  scene.photos[0] = make_photo(mask.shape(), [&](int x, int y) {
    mask.writable()(x, y) = (x / 13 + y / 9) % 2 == 0 ? 0 : 255;
    return Color{mask.view()(x, y)};
  });
  const Straightened result = straighten(device, scene, {{"max_image_size", 70}}, mask);
  for (std::size_t view = 0; view < result.photos.size(); ++view) {
    CHECK(std::ranges::equal(result.photos[view].values(), result.masks[view].values(),
                             [](Color color, std::uint8_t kept) {
                               return color.red == 128 || kept == (color.red > 128 ? 255 : 0);
                             }));
  }
}

TEST_CASE("undistorted cameras match COLMAP's", "[lenses][colmap]") {
  const TempFolder folder;
  if (!colmap_succeeds(folder, "help")) return skip("colmap is not installed");
  SceneData scene;
  for (int id = static_cast<int>(CameraModel::simple_radial);
       id <= static_cast<int>(CameraModel::thin_prism_fisheye); ++id) {
    const Camera& camera = scene.model.cameras.emplace_back(small_camera(id));
    scene.model.views.push_back(
        {.id = camera.id, .name = fmt::format("{}.png", id), .camera = scene.model.view_count()});
    scene.photos.push_back(
        make_photo({camera.width, camera.height}, [](int, int) { return Color{}; }));
  }
  write_workspace(folder.path(), scene);
  const Json region{
      {"roi_min_x", 0.1}, {"roi_min_y", 0.25}, {"roi_max_x", 0.8}, {"roi_max_y", 0.9}};
  Json cropped = region;
  cropped["max_scale"] = 1;
  for (const Json& options :
       {Json::object(), Json{{"blank_pixels", 1}, {"max_image_size", 77}},
        Json{{"blank_pixels", 0.4}, {"min_scale", 1.1}, {"max_scale", 1.2}}, region, cropped}) {
    std::string command =
        "image_undistorter --image_path images --input_path sparse --output_path out";
    for (const auto& [name, value] : options.items())
      command += fmt::format(" --{} {}", name, value.dump());
    INFO(command);
    fs::remove_all(folder / "out");
    REQUIRE(colmap_succeeds(folder, command));
    const Model theirs = io::read_model(folder / "out/sparse");
    const Model ours = straighten(cpu_device(), scene, options).model;
    REQUIRE(theirs.cameras.size() == ours.cameras.size());
    for (const Camera& expected : theirs.cameras) {
      const Camera& camera = *std::ranges::find(ours.cameras, expected.id, &Camera::id);
      INFO(camera_models()[camera.id - 1].name);
      CHECK(Shape{camera.width, camera.height} == Shape{expected.width, expected.height});
      CHECK((camera.pinhole().matrix() - expected.pinhole().matrix()).norm() < 1e-9);  // Rounding.
    }
  }
}

BACKEND_TEST_CASE("a very wide photo is split into views that cover it", "[lenses]") {
  const Camera camera = GENERATE(as<Camera>(), kPanorama, kRoundFisheye);
  const SceneData scene = dome_scene(camera, 2);
  const Straightened result = straighten(device, scene);
  const Model& model = result.model;
  const int faces = camera.model == CameraModel::equirectangular ? 6 : 5;
  REQUIRE(model.view_count() == 2 * faces);
  CHECK(model.views[1].name == "a.b/0_left.png");
  for (int view = 0; view < model.view_count(); ++view) {
    INFO(model.views[view].name);
    CHECK(model.camera_of(view).parameters[0] == Approx(camera.lens().pinhole().fx_px));
    // Bilinear blur costs up to two levels at this size; a slip of half a pixel costs over five.
    CHECK(mean_dome_error(result, view) < 2.5);
    CHECK_FALSE(model.views[view].sources.empty());
    for (const int other : model.views[view].overlapping) CHECK(other / faces != view / faces);
  }
  for (std::size_t i = 0; i < model.points.size(); ++i) {
    const SparsePoint& point = model.points[i];
    std::set<int> photos;
    for (const auto& [index, keypoint] : point.track) {
      const View& view = model.views[index];
      const Vec2d pixel =
          model.camera_of(index).pinhole().project(view.camera_from_world * point.position);
      CHECK((view.keypoints.at(keypoint).pixel - pixel).norm() < 1e-8);  // Exact data.
      CHECK(view.keypoints.at(keypoint).point_id == point.id);
      photos.insert(index / faces);
    }
    CHECK(photos.size() == scene.model.points[i].track.size());
  }
  const Straightened whole = straighten(device, scene, {{"split_wide", false}});
  CHECK(whole.model.view_count() == 2);
  CHECK(mean_dome_error(whole, 0) < 2.5);
}

TEST_CASE("a split model keeps its names apart, and its rigs, frames and lists",
          "[lenses][colmap]") {
  SceneData scene = dome_scene(kPanorama, 2);
  Model& given = scene.model;
  given.cameras.push_back(Camera::from(4, {100, 100, 96, 48}, 192, 96));
  given.views[0].camera = 1;
  given.views[0].name = "a.b/1_left.png";
  given.views[0].sources = {1};
  std::erase_if(given.points, [](const SparsePoint& point) { return point.position.z() < 3.8; });
  for (View& view : given.views) view.keypoints.resize(given.points.size());
  if (GENERATE(false, true)) {
    given.rigs = {{1, {{{.id = 4}, Rigid3d()}, {{.id = 3}, given.relative_pose(1, 0)}}}};
    given.frames = {{1, 1, given.views[0].camera_from_world, {{{.id = 3}, 3}, {{.id = 4}, 2}}}};
  }
  const Model model = straighten(cpu_device(), scene).model;
  const TempFolder folder;
  write_model(folder / "sparse", model);
  const Model read =
      io::read_model(folder / "sparse");  // It takes poses and order from the frames.
  REQUIRE(read.view_count() == 7);
  std::set<std::string> names;
  for (int view = 0; view < 7; ++view) {
    names.insert(read.views[view].name);
    CHECK(read.views[view].name == model.views[view].name);
    const Vec3d point(1, 2, 3);
    CHECK((read.views[view].camera_from_world * point - model.views[view].camera_from_world * point)
              .norm() < 1e-12);
  }
  CHECK(names.size() == 7);
  const View& plain = *std::ranges::find(model.views, 2U, &View::id);
  REQUIRE(plain.sources.size() == 1);
  CHECK(model.views[plain.sources[0]].name == "a.b/1_front.png");
  if (!colmap_succeeds(folder, "help")) return skip("colmap is not installed");
  CHECK(colmap_succeeds(folder, "model_analyzer --path sparse"));
}

TEST_CASE("a dense run covers a fisheye's periphery", "[lenses]") {
  PlaneRun run;
  run.scene = dome_scene(kRoundFisheye, 4);
  if (GENERATE(false, true)) run.scene.model.points.clear();
  write_workspace(run.input, run.scene);
  run.run("dense");
  const PlyCloud cloud = run.cloud();
  std::size_t on_dome = 0;
  std::vector<int> sectors(12);  // Of 30 degrees, from 75 degrees off the axis.
  for (const PlyPoint& point : cloud.points) {
    const Vec3d& at = point.position;
    if (std::abs(at.norm() - kDomeRadius) > 0.1) continue;  // A quarter of a pixel of disparity.
    ++on_dome;
    if (at.z() > kDomeRadius * std::cos(radians(75))) continue;
    ++sectors[static_cast<int>(6 + std::atan2(at.y(), at.x()) / radians(30)) % 12];
  }
  CHECK(double(on_dome) > 0.9 * double(cloud.points.size()));
  CAPTURE(sectors);
  CHECK(std::ranges::min(sectors) > 100);  // From 75 to 90 degrees, one has 240 pixels of a photo.
}

}  // namespace
}  // namespace epiloom::test
