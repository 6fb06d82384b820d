#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

/// The fraction of the indices below `count` for which `holds` does.
double fraction_of(std::size_t count, const std::function<bool(std::size_t)>& holds) {
  double found = 0;
  for (std::size_t i = 0; i < count; ++i) found += holds(i) ? 1 : 0;
  return found / static_cast<double>(count);
}

BACKEND_TEST_CASE("the street's truth agrees with its poses", "[synthetic]") {
  const SceneData scene = synthetic_scene(device, {{"mixed", true}, {"offset", 5e6}});
  for (int view = 0; view < scene.model.view_count(); ++view) {
    CAPTURE(view);
    const DepthMap& map = scene.truth[view];
    const Camera& camera = scene.model.camera_of(view);
    REQUIRE(map.depth.shape() == Shape{camera.width, camera.height});
    const Rigid3d world_from_camera = scene.model.views[view].camera_from_world.inverse();
    int on_known_plane = 0;
    for (int y = 0; y < camera.height; y += 3) {
      for (int x = 0; x < camera.width; x += 3) {
        const Vec3d ray = camera.pinhole().ray_through_centre(x, y);
        const Vec3d point = world_from_camera * Vec3d(map.depth.view()(x, y) * ray);
        const Vec3d normal =
            world_from_camera.rotation * load_vector(map.normals.view(), x, y).cast<double>();
        // The ground is z = 0 and the house fronts y = 0. A float depth is good to 1e-6 m.
        const bool on_ground = std::abs(point.z()) < 1e-5 && normal.z() > 0.9999;
        const bool on_front = std::abs(point.y() - 5e6) < 1e-5 && normal.y() < -0.9999;
        on_known_plane += on_ground || on_front ? 1 : 0;
      }
    }
    // The rest is sky and the objects in front of the houses.
    CHECK(9.0 * on_known_plane > 0.4 * double(camera.pixel_count()));
  }
}

BACKEND_TEST_CASE("the street's photos agree where its sparse points are", "[synthetic]") {
  const SceneData scene = synthetic_scene(device, {{"noise", 0}});
  const auto green = [&](const Sighting& sighting) {
    const Vec2d pixel = scene.model.views[sighting.view].keypoints[sighting.keypoint].pixel;
    return scene.photos[sighting.view].view()(int(pixel.x()), int(pixel.y())).green;
  };
  const std::vector<SparsePoint>& points = scene.model.points;
  REQUIRE(points.size() > 100);
  const auto alike = [&](std::size_t shift) {
    return fraction_of(points.size(), [&](std::size_t i) {
      const SparsePoint& other = points[(i + shift) % points.size()];
      return std::abs(green(points[i].track.front()) - green(other.track.back())) <= 8;
    });
  };
  // Pixels are up to a pixel apart on the surface. Unrelated points set the level of chance.
  CHECK(alike(0) > 0.75);
  CHECK(alike(1) < 0.4);
}

BACKEND_TEST_CASE("the seed alone decides the street", "[synthetic]") {
  const auto photo = [&](int seed) {
    return synthetic_scene(device, {{"views", 2}, {"seed", seed}}).photos[1];
  };
  CHECK(max_difference(photo(1), photo(1)) == 0);
  CHECK(max_difference(photo(1), photo(2)) > 50);
}

CUDA_TEST_CASE("the street matches the CPU", "[synthetic]") {
  const Json options{{"width", 163}, {"height", 121}, {"mixed", true}};
  const SceneData on_gpu = synthetic_scene(device, options);
  const SceneData on_cpu = synthetic_scene(cpu_device(), options);
  for (std::size_t view = 0; view < on_cpu.photos.size(); ++view) {
    CAPTURE(view);
    REQUIRE(on_gpu.photos[view].shape() == on_cpu.photos[view].shape());
    // Fused multiply-adds may tip a rounding, or the odd ray past an edge.
    CHECK(fraction_of(on_cpu.photos[view].shape().count(), [&](std::size_t i) {
            const Vec3f color_error =
                on_gpu.photos[view].values()[i].rgb() - on_cpu.photos[view].values()[i].rgb();
            const float depth_error =
                on_gpu.truth[view].depth.values()[i] - on_cpu.truth[view].depth.values()[i];
            return color_error.cwiseAbs().maxCoeff() <= 1 && std::abs(depth_error) < 1e-5;
          }) > 0.999);
  }
}

}  // namespace
}  // namespace epiloom::test
