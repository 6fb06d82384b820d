#include "epiloom/stereo_collections.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/stages.hpp"
#include "support/stereo_files.hpp"

namespace epiloom::test {
namespace {

StereoPair rectified_pair(const Device& device, const StereoPair& raw) {
  const TempFolder folder;
  const auto [intrinsics, extrinsics] = RawRig().files();
  write_file(folder / "a.yml", intrinsics);
  write_file(folder / "b.YAML", extrinsics);
  StageRunner runner(device);
  const StereoPairs pairs{{{"", raw.left.pixels.shape, raw.left.channels(), runner.hold(raw)}}};
  const Ports outputs = runner.add("rectify", {{"path", folder.path()}}, {{"pairs", pairs}});
  return runner.job().run_for(std::vector{port<StereoPairs>(outputs, "pairs").frames[0].pair})[0];
}

BACKEND_TEST_CASE("rectifying keeps channels apart, and gives the CPU's bytes", "[stereo][rig]") {
  for (const int channels : {3, 4}) {
    const StereoPair colour = make_stereo_pair({.channels = channels}).pair;
    const auto green_of = [](const StereoImage& image) {
      const Image<std::uint8_t> green(Stream(), image.pixels.shape);
      for (std::size_t i = 0; i < green.values().size(); ++i) {
        green.writable()[i] = image.view().data[i * image.channels() + 1];
      }
      return StereoImage{green.buffer()};
    };
    const StereoPair expected =
        rectified_pair(cpu_device(), {green_of(colour.left), green_of(colour.right)});
    const StereoPair result = rectified_pair(device, colour);
    CHECK(std::ranges::equal(green_of(result.left).pixels.bytes(), expected.left.pixels.bytes()));
    CHECK(std::ranges::equal(green_of(result.right).pixels.bytes(), expected.right.pixels.bytes()));
    CHECK_FALSE(std::ranges::equal(result.left.pixels.bytes(), colour.left.pixels.bytes()));
  }
}

TEST_CASE("triangulation recovers a plane, and makes no point of an invalid pixel",
          "[stereo][rig]") {
  const Shape shape{40, 30};
  const StereoRig rig{{50, 52, 18, 16}, 0.2, 3};
  const Vec3d normal = Vec3d(0.3, -0.2, -1).normalized();
  constexpr double kDistance = 2;
  const StereoPair pair = make_stereo_pair({.shape = shape, .channels = 3}).pair;
  const DisparityMap map{{Stream(), shape}};
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const double depth = -kDistance / normal.dot(rig.left.ray_through_centre(x, y));
      map.disparity.writable()(x, y) = float(50 * 0.2 / depth - 3);
    }
  }
  map.disparity.writable()(0, 0) = kNoDisparity;
  map.disparity.writable()(20, 9) = kNoDisparity;
  map.disparity.writable()(21, 20) = -3;  // At infinity.
  map.disparity.writable()(9, 9) = -8;    // Behind the cameras.

  StageRunner runner(cpu_device());
  const Ports inputs{{"pairs", StereoPairs{{{"", shape, 3, runner.hold(pair), rig}}}},
                     {"disparity", DisparityMaps{{runner.hold(map)}}}};
  const auto cloud = port<Cloud>(runner.add("triangulate", Json::object(), inputs), "cloud");
  const Array<CloudPoint> points =
      runner.job().run_for(std::vector{cloud.parts.at(0).chunk})[0].points;
  REQUIRE(points.width() == 40 * 30 - 4);
  double off_plane = 0;
  double off_normal = 0;
  for (const CloudPoint& point : points.values()) {
    off_plane = max(off_plane, std::abs(normal.dot(point.position.cast<double>()) + kDistance));
    off_normal = max(off_normal, (point.normal.cast<double>() - normal).norm());
  }
  CHECK(off_plane < 1e-5);  // Float rounding; half a pixel would be 6e-3.
  CHECK(off_normal < 1e-4);
  CHECK(std::memcmp(&points.values()[0].color, pair.left.view().pixel(1, 0), 3) == 0);
}

}  // namespace
}  // namespace epiloom::test
