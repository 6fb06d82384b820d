#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

/// One row of pixels.
DepthMap map_of(const std::vector<float>& depths) {
  return {Array<float>::copy_of(Stream(), depths)};
}

/// For one view of 8x1 pixels at the origin, where pixel x looks along (x + 0.5, 0, 1).
std::map<std::string, double> score(const std::vector<DepthMap>& estimates,
                                    const std::vector<Vec3f>& positions) {
  const SceneData scene{{.cameras = {Camera::from(1, {1, 1, 0, 0.5}, 8, 1)}, .views = {{}}}};
  std::vector<CloudPoint> points;
  std::vector<std::uint32_t> visibility;
  for (const Vec3f& position : positions) {
    points.push_back({position - Vec3f(0, 0, 1), Vec3f::UnitZ()});
    visibility.insert(visibility.end(), {1, 0});
  }
  const CloudChunk chunk{Array<CloudPoint>::copy_of(Stream(), points),
                         Array<std::uint32_t>::copy_of(Stream(), visibility)};
  StageRunner runner(cpu_device());
  runner.add("score_dense", Json::object(),
             {{"scene", runner.hold(scene)},
              {"truth", runner.hold(std::vector{map_of({2, 2, 2, 2, 2, 2, 0, 0})})},
              {"depth", runner.hold(estimates)},
              {"cloud", Cloud{{{Vec3d::UnitZ(), runner.hold(chunk)}}}}});
  runner.job().run();
  return runner.job().status().stages.back().metrics;
}

TEST_CASE("the score counts the pixels within one percent", "[metrics]") {
  const auto counts = score({map_of({2, 2.019F, 1.981F, 2.021F, 1, 0, 5, 0})}, {});
  CHECK(counts.at("pixels_known") == 6);
  CHECK(counts.at("pixels_estimated") == 5);
  CHECK(counts.at("pixels_right") == 3);
  CHECK(counts.at("pixels_invented") == 1);
}

TEST_CASE("the score counts the points on the surface and the pixels around them", "[metrics]") {
  // On the surface at pixels 0 and 4, behind it, where there is none, and behind the camera.
  const auto counts = score({{}}, {{1, 0, 2}, {9, 0, 2}, {7.5, 0, 3}, {15, 0, 2}, {-1, 0, -2}});
  CHECK(counts.at("points") == 5);
  CHECK(counts.at("points_right") == 2);
  CHECK(counts.at("pixels_covered") == 2 + 3);
}

TEST_CASE("the score refuses the maps of another scene", "[metrics]") {
  CHECK_THAT(REFUSAL(score({}, {})), Has("belong to another scene"));
}

}  // namespace
}  // namespace epiloom::test
