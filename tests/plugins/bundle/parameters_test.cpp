// Which parameters an adjuster refines, against exact truth.

#include "support/bundle.hpp"

namespace epiloom::test {
namespace {

// Pixels rounded to float put the optimum about 1e-6 from the truth. The start is 0.03 off.
constexpr double kExact = 1e-4;
constexpr double kExactPx = 1e-3;

ADJUSTER_TEST_CASE("shared and separate cameras return to the truth") {
  const int cameras = GENERATE(1, 3, 8);
  BundleScene scene = make_bundle({.cameras = cameras});
  scene.anchor();
  const Adjustment result = adjust(scene.problem);
  CHECK(max_distance(result.state, scene.truth) < kExact);
  for (const Camera& camera : result.state.cameras) {
    CHECK(camera.parameters[0] == Approx(700).margin(0.01));  // It starts up to 7 off.
  }
}

ADJUSTER_TEST_CASE("every camera model is refined") {
  for (int id = 0; id < std::ssize(camera_models()); ++id) {
    const auto model = static_cast<CameraModel>(id);
    INFO(info(model).name);
    BundleScene scene = make_bundle({.captures = 6, .points = 60, .model = model});
    scene.anchor();
    const Adjustment result = adjust(scene.problem, {{"refine_principal_point", true}});
    // High orders of distortion stand in for each other, so this is looser than `kExact`.
    CHECK(result.residuals.rms_px < 10 * kExactPx);
    CHECK(max_distance(result.state, scene.truth) < 10 * kExact);
    if (model == CameraModel::equirectangular) {
      CHECK(result.state.cameras[0].parameters == scene.truth.cameras[0].parameters);
    }
  }
}

ADJUSTER_TEST_CASE("one problem mixes camera models") {
  BundleScene scene = make_bundle({.cameras = 2});
  const BundleScene fisheyes = make_bundle({.cameras = 2, .model = CameraModel::opencv_fisheye});
  scene.problem.start.cameras[1] = fisheyes.problem.start.cameras[1];
  for (std::size_t i = 0; i < scene.problem.observations.size(); ++i) {
    Observation& seen = scene.problem.observations[i];
    if (scene.problem.images[seen.image].camera == 1) seen = fisheyes.problem.observations[i];
  }
  scene.anchor();
  CHECK(max_distance(adjust(scene.problem).state, scene.truth) < kExact);
}

ADJUSTER_TEST_CASE("intrinsics are refined by group") {
  const unsigned groups = GENERATE(range(0U, 8U));
  const bool by_options = GENERATE(false, true);
  const BundleFreedom::Intrinsics free{(groups & 1U) != 0, (groups & 2U) != 0, (groups & 4U) != 0};
  BundleScene scene =
      make_bundle({.captures = 5, .points = 40, .model = CameraModel::opencv, .noise_px = 0.5});
  Json options{{"refine_principal_point", true}};
  if (by_options) {
    options = {{"refine_focal_length", free.focal_length},
               {"refine_principal_point", free.principal_point},
               {"refine_extra_params", free.distortion}};
  } else {
    scene.problem.freedom.cameras = {free};
  }
  const Adjustment result = adjust(scene.problem, options);
  for (int i = 0; i < 8; ++i) {
    CAPTURE(groups, by_options, i);
    const bool is_free = i < 2 ? free.focal_length : i < 4 ? free.principal_point : free.distortion;
    CHECK((result.state.cameras[0].parameters[i] != scene.problem.start.cameras[0].parameters[i]) ==
          is_free);
  }
  // Had the solver moved a fixed one, putting it back would have changed the cost.
  CHECK(result.final_cost == Approx(result.iterations.back().cost).epsilon(1e-4));
}

ADJUSTER_TEST_CASE("with all poses fixed the points are triangulated") {
  BundleScene scene = make_bundle();
  scene.problem.start.captures = scene.truth.captures;
  scene.problem.start.cameras = scene.truth.cameras;
  const bool refine_camera = GENERATE(false, true);
  const Adjustment result = adjust(scene.problem, {{"refine_rig_from_world", false},
                                                   {"refine_focal_length", refine_camera},
                                                   {"refine_extra_params", refine_camera}});
  CHECK(max_distance(result.state, scene.truth) < kExact);
  for (std::size_t i = 0; i < scene.truth.captures.size(); ++i) {
    CHECK(
        same_bits(result.state.captures[i].rig_from_world, scene.truth.captures[i].rig_from_world));
  }
  CHECK(result.movement.max_distance == 0);
}

ADJUSTER_TEST_CASE("with all points fixed the cameras are resected") {
  BundleScene scene = make_bundle();
  scene.problem.start.points = scene.truth.points;
  const Adjustment result = adjust(scene.problem, {{"refine_points3D", false}});
  CHECK(max_distance(result.state, scene.truth) < kExact);
  CHECK(result.state.points == scene.truth.points);
}

ADJUSTER_TEST_CASE("with nothing free the start comes back") {
  const BundleProblem problem = make_bundle().problem;
  const Adjustment result = adjust(problem, {{"refine_points3D", false},
                                             {"refine_rig_from_world", false},
                                             {"refine_focal_length", false},
                                             {"refine_extra_params", false}});
  CHECK(max_distance(result.state, problem.start) == 0);
  CHECK(result.reason == StopReason::converged);
  CHECK(result.final_cost == Approx(cost_of(problem, problem.start)));
}

ADJUSTER_TEST_CASE("a rig's free sensors return to the truth") {
  BundleScene scene = make_bundle({.captures = 5, .points = 50, .cameras = 3, .sensors = 2});
  scene.anchor();
  const Adjustment result = adjust(scene.problem);
  CHECK(max_distance(result.state, scene.truth) < kExact);
  CHECK(result.residuals.rms_px < kExactPx);
}

ADJUSTER_TEST_CASE("a rig's fixed sensor stays and sets the scale") {
  BundleScene scene = make_bundle({.captures = 5, .points = 50, .sensors = 2});
  BundleState& start = scene.problem.start;
  start.sensors_from_rigs[0] = scene.truth.sensors_from_rigs[0];
  scene.problem.freedom.sensors = {0, 1};
  for (Vec3d& point : start.points) point *= 1.05;
  for (Capture& capture : start.captures) capture.rig_from_world.translation *= 1.05;

  const Adjustment result = adjust(scene.problem);
  CHECK(same_bits(result.state.sensors_from_rigs[0], start.sensors_from_rigs[0]));
  CHECK(result.residuals.rms_px < kExactPx);
  CHECK((result.state.points[0] - result.state.points[1]).norm() ==
        Approx((scene.truth.points[0] - scene.truth.points[1]).norm()).margin(kExact));
  CHECK(same_bits(
      adjust(scene.problem, {{"refine_sensor_from_rig", false}}).state.sensors_from_rigs[1],
      start.sensors_from_rigs[1]));
}

ADJUSTER_TEST_CASE("a rolling shutter with a given velocity is modelled") {
  BundleScene scene = make_bundle({.captures = 6, .points = 60, .sensors = 1, .readout_s = 0.03});
  scene.anchor();
  const Adjustment result = adjust(scene.problem);
  CHECK(max_distance(result.state, scene.truth) < kExact);
  CHECK(result.state.captures[3].velocity == scene.truth.captures[3].velocity);

  for (BundleImage& image : scene.problem.images) image.readout_s = 0;
  CHECK(adjust(scene.problem).residuals.rms_px > 0.1);  // So the scene does need it.
}

ADJUSTER_TEST_CASE("a free velocity is found") {
  BundleScene scene = make_bundle({.readout_s = 0.03});
  scene.anchor();
  scene.problem.freedom.velocities = scene.problem.freedom.poses;
  for (std::size_t i = 2; i < scene.truth.captures.size(); ++i) {
    scene.problem.start.captures[i].velocity.setZero();
  }
  const Adjustment result = adjust(scene.problem, {{"refine_velocity", true}});
  CHECK(max_distance(result.state, scene.truth) < kExact);
  for (std::size_t i = 0; i < scene.truth.captures.size(); ++i) {
    // A row is exposed within about 0.01 s of the middle one.
    CHECK((result.state.captures[i].velocity - scene.truth.captures[i].velocity).norm() <
          kExact / 0.01);
  }
  CHECK(result.state.captures[0].velocity == scene.truth.captures[0].velocity);
}

ADJUSTER_TEST_CASE("tracks may have any length") {
  BundleScene scene = make_bundle({.captures = GENERATE(40, 300), .points = 12});
  scene.anchor();
  const BundleProblem full = scene.problem;
  // Point 0 is left with no observation, 1 with one, 2 with two, 3 with 33, and the rest with all.
  std::array<int, 4> room{0, 1, 2, 33};
  std::erase_if(scene.problem.observations, [&](const Observation& seen) {
    return seen.point < room.size() && room[seen.point]-- <= 0;
  });
  Adjustment result = adjust(scene.problem);
  CHECK(result.residuals.rms_px < kExactPx);
  CHECK(result.state.points[0] == full.start.points[0]);
  CHECK((result.state.points[1] - scene.truth.points[1]).norm() <
        0.5);  // Anywhere near, on its ray.
  std::copy_n(scene.truth.points.begin(), 2, result.state.points.begin());
  CHECK(max_distance(result.state, scene.truth) < 10 * kExact);  // Eight points hold each pose.
}

}  // namespace
}  // namespace epiloom::test
