#include "epiloom/projection.hpp"

#include "support/bundle.hpp"

namespace epiloom::test {
namespace {

using enum CameraModel;

Vec2d pixel_in(const Camera& camera, const Vec3d& point) {
  return project(camera.model, camera.parameters.data(), point);
}

TEST_CASE("all of COLMAP's models project by their definitions", "[geometry]") {
  // Worked out apart from this code for `typical_camera`; the division models by iterating their
  // backward formula.
  const std::map<CameraModel, Vec2d> pixels{
      {simple_pinhole, {930.000000000, 110.000000000}},
      {pinhole, {930.000000000, 102.000000000}},
      {simple_radial, {908.160000000, 124.560000000}},
      {radial, {911.567040000, 122.288640000}},
      {opencv, {908.291040000, 116.886144000}},
      {opencv_fisheye, {861.356852193, 149.069587067}},
      {full_opencv, {908.250535224, 116.913918704}},
      {fov, {903.783706179, 119.976887192}},
      {simple_radial_fisheye, {859.675831611, 156.882778926}},
      {radial_fisheye, {861.338913538, 155.774057641}},
      {thin_prism_fisheye, {857.763961876, 152.282692686}},
      {rad_tan_thin_prism_fisheye, {857.987438795, 155.247250261}},
      {simple_division, {910.173306842, 123.217795439}},
      {division, {910.173306842, 115.595446737}},
      {simple_fisheye, {873.878648276, 147.414234482}},
      {fisheye, {873.878648276, 140.483212611}},
      {eucm, {874.495833800, 140.059999680}},
      {equirectangular, {586.010434811, 315.858563641}}};
  REQUIRE(pixels.size() == camera_models().size());
  const Vec3d point(0.9, -0.6, 1.5);
  for (const auto& [model, expected] : pixels) {
    INFO(info(model).name);
    const Camera camera = typical_camera(model);
    CHECK((pixel_in(camera, point) - expected).norm() < 1e-8);  // The table has nine decimals.
    const std::vector<float> narrow(camera.parameters.begin(), camera.parameters.end());
    const Vec2f in_float = project<float>(model, narrow.data(), point.cast<float>());
    CHECK((in_float.cast<double>() - expected).norm() < 1e-3);  // A float steps by 6e-5 here.
  }
}

TEST_CASE("each model is smooth on its axis", "[geometry]") {
  for (int id = 0; id < static_cast<int>(equirectangular); ++id) {
    const Camera camera = typical_camera(static_cast<CameraModel>(id));
    INFO(info(camera.model).name);
    CHECK(pixel_in(camera, {0, 0, 2}) == Vec2d(510, 390));
    const auto slope = [&](double x) { return (pixel_in(camera, {x, 0, 1}).x() - 510) / x; };
    // On each side of where the series take over; distortion changes it by under 700 * 1e-3 / 50.
    CHECK(slope(1e-7) == Approx(slope(1e-3)).margin(0.02));
  }
}

TEST_CASE("FOV without distortion is a pinhole", "[geometry]") {
  const Camera camera{.model = fov, .parameters = {100, 200, 50, 60, 0}};
  CHECK((pixel_in(camera, {0.6, 0.8, 2}) - Vec2d(80, 140)).norm() < 1e-12);  // Rounding.
}

TEST_CASE("a fisheye sees behind itself", "[geometry]") {
  const Camera camera{.model = simple_fisheye, .parameters = {100, 0, 0}};
  CHECK(pixel_in(camera, {1, 0, -1}).x() == Approx(100 * radians(135)));
}

TEST_CASE("a panorama's residual goes the short way round", "[geometry]") {
  const Camera camera = typical_camera(equirectangular);
  const Vec3d behind(std::sin(radians(179.64)), 0, std::cos(radians(179.64)));  // At x = 999.
  const double* size = camera.parameters.data();
  CHECK(reprojection_residual(equirectangular, size, behind, 2, 400).x() == Approx(-3));
}

}  // namespace
}  // namespace epiloom::test
