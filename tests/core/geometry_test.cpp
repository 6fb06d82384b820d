#include "epiloom/geometry.hpp"

#include "epiloom/image.hpp"
#include "epiloom/lens.hpp"
#include "support/checks.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

TEST_CASE("a pose turns and then shifts", "[geometry]") {
  const Rigid3d quarter_turn{Rotation(std::sqrt(0.5), 0, 0, std::sqrt(0.5)), {10, 20, 30}};
  // Rounding alone is under 1e-14 in double and 1e-5 in float.
  CHECK((quarter_turn * Vec3d(1, 2, 3) - Vec3d(8, 21, 33)).norm() < 1e-13);
  const Rigid3f narrow = Rigid3f::from(quarter_turn);
  CHECK((narrow * Vec3f(1, 2, 3) - Vec3f(8, 21, 33)).norm() < 1e-5);
  CHECK((narrow.apply_inverse({8, 21, 33}) - Vec3f(1, 2, 3)).norm() < 1e-5);
}

TEST_CASE("poses compose and invert far from the origin", "[geometry][property]") {
  check_property([] {
    const Rigid3d c_from_b = any_pose(5e6);
    const Rigid3d b_from_a = any_pose(5e6);
    const Vec3d point = any_vector(5e6);
    // A double at 2e7 has steps of 4e-9; a float would be off by a metre.
    RC_ASSERT(((c_from_b * b_from_a) * point - c_from_b * (b_from_a * point)).norm() < 1e-7);
    RC_ASSERT((b_from_a.inverse() * (b_from_a * point) - point).norm() < 1e-7);
  });
}

TEST_CASE("the centre of the top-left pixel is at one half", "[geometry]") {
  const Pinhole<double> camera{2, 4, 8, 6};
  CHECK(camera.ray_through_centre(0, 0) == Vec3d(-3.75, -1.375, 1));
  CHECK(camera.project({-7.5, -2.75, 2}) == Vec2d(0.5, 0.5));
}

TEST_CASE("each lens model projects by COLMAP's formula", "[geometry]") {
  struct Case {
    Camera camera;
    Vec2d pixel;
  };
  // Worked out for (u, v) = (0.3, 0.4), where r² = 0.25.
  const double rational = (1.025 + 0.0125 + 0.01) / (1 + 0.1 + 0.05 + 0.02);
  const std::vector<Case> cases{
      {{.model = CameraModel::simple_pinhole, .parameters = {100, 50, 60}}, {80, 100}},
      {{.model = CameraModel::pinhole, .parameters = {100, 200, 50, 60}}, {80, 140}},
      {{.model = CameraModel::simple_radial, .parameters = {100, 50, 60, 0.1}}, {80.75, 101}},
      {{.model = CameraModel::radial, .parameters = {100, 50, 60, 0.1, 0.2}}, {81.125, 101.5}},
      {{.model = CameraModel::opencv, .parameters = {100, 200, 50, 60, 0.1, 0.2, 0.01, 0.02}},
       {81.125 + 0.24 + 0.86, 143 + 0.96 + 1.14}},
      {{.model = CameraModel::full_opencv,
        .parameters = {100, 200, 50, 60, 0.1, 0.2, 0, 0, 0.64, 0.4, 0.8, 1.28}},
       {50 + 30 * rational, 60 + 80 * rational}}};
  for (const Case& each : cases) {
    INFO(info(each.camera.model).name);
    CHECK((each.camera.lens().project({0.6, 0.8, 2}) - each.pixel).norm() < 1e-12);  // Rounding.
  }
}

TEST_CASE("unprojecting undoes a lens", "[geometry][property]") {
  check_property([] {
    const Lens<double> lens{CameraModel::opencv,
                            {900, 950, 500, 400, any_real(-0.25, 0.25), any_real(-0.05, 0.05),
                             any_real(-0.005, 0.005), any_real(-0.005, 0.005)}};
    const Vec3d point{any_real(-0.55, 0.55), any_real(-0.45, 0.45), 1};
    const std::optional<Vec3d> found = unproject(lens, lens.project(point));
    RC_ASSERT(found.has_value());
    RC_ASSERT((*found - point.normalized()).norm() < 1e-10);  // Newton's method stops at 1e-12.
  });
}

TEST_CASE("a pixel past the fold of a lens has no ray", "[geometry]") {
  const Lens<double> lens{CameraModel::simple_radial,
                          {100, 0, 0, -1}};  // r (1 - r²) peaks at 0.385.
  CHECK(unproject(lens, {38, 0}).has_value());
  CHECK_FALSE(unproject(lens, {39, 0}).has_value());
}

TEST_CASE("a camera scales to its map and never drops its distortion", "[geometry]") {
  Camera camera{7, CameraModel::simple_radial, 200, 100, {150, 90, 55, 0}};
  CHECK(camera.pinhole(100, 25).matrix() == Mat3d{{75, 0, 45}, {0, 37.5, 13.75}, {0, 0, 1}});
  camera.parameters[3] = 1e-4;
  CHECK_THAT(REFUSAL(camera.pinhole()), Has("camera 7 is SIMPLE_RADIAL with distortion"));
  camera = {7, CameraModel::simple_fisheye, 200, 100, {150, 90, 55}};
  CHECK_THAT(REFUSAL(camera.pinhole()), Has("camera 7 is SIMPLE_FISHEYE with distortion"));
}

TEST_CASE("sizes past the limits are refused", "[geometry]") {
  CHECK(checked_shape(65'500, 1).width == 65'500);
  CHECK_THAT(REFUSAL(checked_shape(65'501, 1)), Has("65501x1 is outside the limits"));
  CHECK_THAT(REFUSAL(checked_shape(0, 10)), Has("outside the limits"));
  CHECK_THAT(REFUSAL(checked_shape(30'000, 30'000)), Has("outside the limits"));
  CHECK_THAT(REFUSAL(checked_shape(1ULL << 32U, 1ULL << 32U)), Has("outside the limits"));
}

}  // namespace
}  // namespace epiloom::test
