#include <set>

#include "epiloom/depth_fusion.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/stages.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

std::vector<PlyPoint> fuse(const Device& device, const SceneData& scene,
                           const Json& options = Json::object()) {
  std::vector<PlyPoint> points;
  const auto fusion = registry().create_as<DepthFusion>("fuse_depth", options);
  for (const PlacedChunk& part : fusion->run(device, scene.model, scene.photos, scene.truth)) {
    std::span<const std::uint32_t> lists = part.chunk.visibility.values();
    for (const CloudPoint& point : part.chunk.points.values()) {
      const auto views = lists.subspan(1, lists[0]);
      points.push_back({part.origin + point.position.cast<double>(), point.normal, point.color,
                        std::vector(views.begin(), views.end())});
      lists = lists.subspan(1 + views.size());
    }
    CHECK(lists.empty());
  }
  return points;
}

template <class Measure>
double largest(const std::vector<PlyPoint>& points, Measure measure) {
  REQUIRE_FALSE(points.empty());
  double most = 0;
  for (const PlyPoint& point : points) {
    const double value = measure(point);
    most = std::isnan(value) ? INFINITY : std::max(most, value);
  }
  return most;
}

double plane_error(const PlyPoint& point) { return distance_from_plane(point.position); }

double seen_by(const std::vector<PlyPoint>& points, std::uint32_t view) {
  return largest(points, [&](const PlyPoint& at) { return std::ranges::count(at.views, view); });
}

BACKEND_TEST_CASE("exact maps fuse onto their plane with each surface point once", "[fusion]") {
  const SceneData scene = plane_scene();
  const std::vector<PlyPoint> points = fuse(device, scene);
  // Float rounding at 5 m is about 1e-6; a slip of half a pixel is 5e-3.
  CHECK(largest(points, plane_error) < 1e-5);
  CHECK(largest(points, [](const PlyPoint& point) {
          return (point.normal.cast<double>() - plane_normal()).norm();
        }) < 1e-5);
  // A colour is the mean of pixels up to 0.7 px apart, on a texture with a deviation of 20 levels.
  CHECK(largest(points, [](const PlyPoint& point) {
          return (point.color.rgb().cast<double>() - plane_color(point.position)).cwiseAbs().mean();
        }) < 6);
  CHECK(largest(points, [](const PlyPoint& point) {
          const std::set views(point.views.begin(), point.views.end());
          return views.size() != point.views.size() || views.size() < 3 || *views.rbegin() > 3;
        }) == 0);
  // The views show nearly the same part of the plane, so there is about one view's worth.
  CHECK_THAT(double(points.size()) / (101 * 75), WithinAbs(0.95, 0.15));
}

BACKEND_TEST_CASE("a view that disagrees or has no map is left out", "[fusion]") {
  SceneData scene = plane_scene();
  DepthMap& map = scene.truth[0];
  Json tolerant = Json::object();
  SECTION("depth off by 3%") {
    for (float& z : std::span(map.depth.writable().data, map.depth.shape().count())) z *= 1.03F;
    tolerant["max_depth_error"] = 0.05;
  }
  SECTION("normals off by 40 degrees") {
    const Vec3f normal = load_vector(map.normals.view(), 0, 0);
    const Vec3f turned = Eigen::AngleAxisf(float(radians(40)), normal.unitOrthogonal()) * normal;
    for (int i = 0; i < 101 * 75; ++i)
      store_vector(map.normals.writable(), i % 101, i / 101, turned);
    tolerant["max_normal_error"] = 45;
  }
  SECTION("no map") { map = {}; }
  const std::vector<PlyPoint> points = fuse(device, scene);
  CHECK(largest(points, plane_error) < 1e-5);
  CHECK(seen_by(points, 0) == 0);
  CHECK(seen_by(fuse(device, scene, tolerant), 0) == (tolerant.empty() ? 0 : 1));
}

BACKEND_TEST_CASE("maps may be smaller than their photos", "[fusion]") {
  SceneData scene = plane_scene({.width = 120, .height = 90});
  scene.truth[1] = plane_scene({.width = 60, .height = 45}).truth[1];
  const std::vector<PlyPoint> points = fuse(device, scene);
  CHECK(largest(points, plane_error) < 1e-5);
  CHECK(seen_by(points, 1) == 1);
}

BACKEND_TEST_CASE("two views fuse and one view does not", "[fusion]") {
  SceneData scene = plane_scene({.views = 2});
  CHECK(fuse(device, scene).size() > 101 * 75 / 2);
  scene.truth[1] = {};
  CHECK(fuse(device, scene).empty());
  CHECK(fuse(device, scene, {{"min_num_pixels", 1}}).size() == 101 * 75);
}

BACKEND_TEST_CASE("fusion far from the origin keeps its precision", "[fusion]") {
  const Vec3d offset(5e6, -4e6, 300);
  const std::vector<PlyPoint> points = fuse(device, plane_scene({.offset = offset}));
  CHECK(largest(points, [&](const PlyPoint& point) {
          return distance_from_plane(point.position - offset);
        }) < 1e-5);
}

CUDA_TEST_CASE("fusion matches the CPU and repeats itself", "[fusion]") {
  const SceneData scene = synthetic_scene(cpu_device(), {{"views", 6}, {"mixed", true}});
  const std::vector<PlyPoint> on_gpu = fuse(device, scene);
  const auto count_on_cpu = double(fuse(cpu_device(), scene).size());
  // Fused multiply-adds move the few pixels that are on a threshold.
  CHECK_THAT(double(on_gpu.size()), WithinAbs(count_on_cpu, 0.005 * count_on_cpu));
  CHECK(std::ranges::equal(on_gpu, fuse(device, scene), {}, &PlyPoint::position,
                           &PlyPoint::position));
}

TEST_CASE("fusion refuses data that does not fit together", "[fusion]") {
  SceneData scene = plane_scene({.views = 2});
  std::string cause;
  SECTION("normals of another size") {
    scene.truth[1].normals = scene.truth[1].depth;
    cause = "the depth and normals of view 1 differ in size";
  }
  SECTION("too few maps") {
    scene.truth.pop_back();
    cause = "belong to another scene";
  }
  SECTION("a photo of another size") {
    scene.model.cameras[0].width = 100;
    cause = "photo 0 and its camera differ in size";
  }
  SECTION("a camera that distorts") {
    scene = plane_scene({.views = 2, .radial = 0.1});
    cause = "put an `undistort` stage first";
  }
  CHECK_THAT(REFUSAL(fuse(cpu_device(), scene)), Has(cause));
}

}  // namespace
}  // namespace epiloom::test
