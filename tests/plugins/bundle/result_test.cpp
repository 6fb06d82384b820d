// What surrounds the solver: the frame of the result, exclusions, the filter and the report.

#include "support/bundle.hpp"
#include "support/checks.hpp"

namespace epiloom::test {
namespace {

Eigen::Matrix3Xd centres_of(const BundleProblem& problem, const BundleState& state) {
  Eigen::Matrix3Xd centres(3, problem.images.size());
  for (int i = 0; i < centres.cols(); ++i)
    centres.col(i) = centre_of(camera_from_world(state, problem.images[i]));
  return centres;
}

/// Far enough off that a solver drifts.
constexpr double kRough = 8;

ADJUSTER_TEST_CASE("without an anchor the result keeps the input's frame and scale") {
  const bool is_full = GENERATE(false, true);
  const BundleProblem problem = make_bundle({.points = 50,
                                             .sensors = is_full ? 1 : 0,
                                             .readout_s = is_full ? 0.03 : 0,
                                             .disturbance = kRough})
                                    .problem;
  const Adjustment result = adjust(problem, {{"refine_velocity", true}});
  CHECK(result.residuals.rms_px < 1e-3);  // Going back changed no residual.

  const Eigen::Matrix3Xd before = centres_of(problem, problem.start);
  const Eigen::Matrix3Xd after = centres_of(problem, result.state);
  CHECK((after.rowwise().mean() - before.rowwise().mean()).norm() < 1e-12);
  const auto centred = [](const Eigen::Matrix3Xd& all) -> Eigen::Matrix3Xd {
    return all.colwise() - all.rowwise().mean();
  };
  CHECK(centred(after).norm() == Approx(centred(before).norm()).epsilon(1e-12));
  Vec3d torque = Vec3d::Zero();
  for (int i = 0; i < after.cols(); ++i)
    torque += Vec3d(centred(after).col(i)).cross(Vec3d(centred(before).col(i)));
  // In radians. Orientations, up to 0.04 off, have a few thousandths of the say.
  CHECK(torque.norm() / centred(after).squaredNorm() < 2e-4);

  const Eigen::VectorXd distances = (after - before).colwise().norm();
  CHECK(result.movement.max_distance == Approx(distances.maxCoeff()));
  CHECK(result.movement.mean_distance == Approx(distances.mean()));
  CHECK(result.movement.max_angle_deg == Approx(3.5).margin(2.5));  // Up to 2.3 on each axis.
}

ADJUSTER_TEST_CASE("one fixed capture keeps its bits and the rest keep their scale") {
  BundleProblem problem = make_bundle({.disturbance = kRough}).problem;
  problem.freedom.poses = {1, 1, 1, 0, 1, 1, 1, 1};
  const Adjustment result = adjust(problem);
  CHECK(result.residuals.rms_px < 1e-3);  // Pixels are rounded to float.
  CHECK(
      same_bits(result.state.captures[3].rig_from_world, problem.start.captures[3].rig_from_world));
  const auto reach = [&](const BundleState& state) {
    const Eigen::Matrix3Xd centres = centres_of(problem, state);
    return (centres.colwise() - centres.col(3)).norm();
  };
  CHECK(reach(result.state) == Approx(reach(problem.start)).epsilon(1e-12));
}

ADJUSTER_TEST_CASE("going back to the frame disturbs no anchor and no given velocity") {
  BundleScene scene =
      make_bundle({.points = 50, .readout_s = GENERATE(0.0, 0.03), .disturbance = 3});
  SECTION("no anchor") {}
  SECTION("one fixed point") { scene.fix_point(4); }
  SECTION("one prior") {
    scene.problem.centre_priors = {{2, scene.true_centre(2), 1e4 * Mat3d::Identity()}};
  }
  const Adjustment result = adjust(scene.problem);
  CHECK(result.final_cost < 1e-3);  // Rounded pixels cost 1e-7; a shift of 1 mm costs over 5e-3.
}

ADJUSTER_TEST_CASE("images and cameras with too few observations are held and reported") {
  BundleScene scene = make_bundle({.cameras = 8});
  scene.anchor();
  std::erase_if(scene.problem.observations, [](const Observation& seen) {
    return seen.image == 6 || (seen.image == 3 && seen.point >= 2);
  });
  Adjustment result = adjust(scene.problem);
  CHECK(result.unconstrained_images == std::vector{3, 6});
  CHECK(result.unconstrained_cameras == std::vector{3, 6});
  for (const int held : {3, 6}) {
    CHECK(same_bits(result.state.captures[held].rig_from_world,
                    scene.problem.start.captures[held].rig_from_world));
    CHECK(result.state.cameras[held].parameters == scene.problem.start.cameras[held].parameters);
    result.state.captures[held] = scene.truth.captures[held];
  }
  CHECK(max_distance(result.state, scene.truth) < 1e-4);  // Their wrong poses bent nothing.
}

ADJUSTER_TEST_CASE("the filter removes blunders and flat points, and only on request") {
  BundleScene scene = make_bundle();
  scene.anchor();
  BundleProblem& problem = scene.problem;
  problem.start.captures.push_back(scene.truth.captures[0]);  // It has no baseline to the first.
  scene.truth.captures.push_back(scene.truth.captures[0]);
  problem.freedom.poses.push_back(0);
  problem.images.push_back({.capture = 8});
  std::erase_if(problem.observations,
                [](const Observation& seen) { return seen.point == 99 && seen.image != 0; });
  problem.observations.push_back(problem.observations.back());
  problem.observations.back().image = 8;
  for (const int blunder : {17, 402}) problem.observations[blunder].x_px += 30;

  Json options{{"loss", "cauchy"}};
  const Adjustment unfiltered = adjust(problem, options);
  CHECK(unfiltered.removed_observations.empty());
  CHECK(unfiltered.residuals.observations == 794);
  CHECK(unfiltered.residuals.max_px == Approx(30).margin(0.1));

  options.update({{"max_reproj_error", 4}, {"min_triangulation_angle", 1}});
  Adjustment result = adjust(problem, options);
  CHECK(result.removed_observations == std::vector<std::uint32_t>{17, 402, 792, 793});
  CHECK(result.removed_points == std::vector<std::uint32_t>{99});
  CHECK(result.residuals.observations == 790);
  result.state.points[99] = scene.truth.points[99];
  CHECK(max_distance(result.state, scene.truth) < 1e-4);  // Pixels are rounded to float.

  options["max_reproj_error"] = 0;
  CHECK_THAT(REFUSAL(adjust(problem, options)), Has("no observation is left"));
}

ADJUSTER_TEST_CASE("iterations and residuals by image are reported") {
  BundleScene scene = make_bundle({.noise_px = 0.1});
  for (Observation& seen : scene.problem.observations) {
    if (seen.image == 5) seen.x_px += seen.point % 2 == 0 ? 2 : -2;
  }
  const Adjustment result = adjust(scene.problem);
  CHECK(result.iterations.front().cost ==
        Approx(cost_of(scene.problem, scene.problem.start)).epsilon(1e-5));
  CHECK(std::ranges::is_sorted(result.iterations, std::greater(), &Iteration::cost));
  CHECK(std::ranges::is_sorted(result.iterations, {}, &Iteration::seconds));
  REQUIRE(result.residuals_by_image.size() == 8);
  for (int image = 0; image < 8; ++image) {
    const ResidualSummary& residuals = result.residuals_by_image[image];
    CHECK(residuals.observations == 100);
    CHECK((residuals.rms_px > 1) == (image == 5));  // The points take up under half of its error.
    CHECK(residuals.max_px > residuals.rms_px);
  }
  CHECK(result.residuals.rms_px == Approx(std::sqrt(2 * result.final_cost / 800)));

  for (const int limit : {0, 1}) {
    const Adjustment cut_short = adjust(scene.problem, {{"max_num_iterations", limit}});
    CHECK(cut_short.reason == StopReason::max_iterations);
    CHECK(std::ssize(cut_short.iterations) == limit + 1);
  }
}

ADJUSTER_TEST_CASE("a point in a camera's plane is named") {
  BundleProblem problem = make_bundle().problem;
  problem.start.captures[2].rig_from_world = {};
  problem.start.points[1] = {1, 1, 0};
  CHECK_THAT(REFUSAL(adjust(problem)), Has("observation 9: point 1 has no pixel in image 2"));
}

TEST_CASE("a faulty problem is refused with its cause", "[bundle]") {
  const BundleProblem sound = make_bundle({.captures = 4, .points = 10, .sensors = 1}).problem;
  const auto check = [&](const char* message, const std::function<void(BundleProblem&)>& spoil) {
    BundleProblem problem = sound;
    spoil(problem);
    CHECK_THAT(REFUSAL(Adjuster{"ceres", cpu_device()}(problem)), Has(message));
  };
  using P = BundleProblem&;
  check("the problem has no observations", [](P p) { p = {}; });
  check("observation 3: it names image 8, but there are 8",
        [](P p) { p.observations[3].image = 8; });
  check("observation 4: it names point 10, but", [](P p) { p.observations[4].point = 10; });
  check("observation 5: a number is not finite", [](P p) { p.observations[5].y_px = NAN; });
  check("point 6: a number is not finite", [](P p) { p.start.points[6].x() = INFINITY; });
  check("camera 0: a number is not finite", [](P p) { p.start.cameras[0].parameters[3] = NAN; });
  check("capture 1: a number is not finite", [](P p) { p.start.captures[1].velocity.x() = NAN; });
  check("sensor 0: its quaternion", [](P p) { p.start.sensors_from_rigs[0].rotation.w() = 3; });
  check("image 2: it names camera -1", [](P p) { p.images[2].camera = -1; });
  check("image 2: it names capture 4", [](P p) { p.images[2].capture = 4; });
  check("image 2: it names sensor 1", [](P p) { p.images[2].sensor = 1; });
  check("image 0: a rolling shutter needs", [](P p) {
    p.images[0].readout_s = 0.1;
    p.start.cameras[0].height = 0;
  });
  check("weights has 1 entries; it needs 80", [](P p) { p.weights = {1}; });
  check("freedom.poses has 1 entries", [](P p) { p.freedom.poses = {1}; });
  check("observation 0: its weight is negative", [](P p) { p.weights.assign(80, -1); });
  check("every observation has the weight 0", [](P p) { p.weights.assign(80, 0); });
  check("observation 0: its Huber width", [](P p) { p.huber_widths.assign(80, 0); });
  check("centre prior 1: image 2 has a position already", [](P p) {
    p.centre_priors = {{2}, {2}};
  });
  check("centre prior 0: it names image 9", [](P p) { p.centre_priors = {{9}}; });
  check("only an image at its rig's origin",
        [](P p) { p.centre_priors = {{.index = 1, .held = {true}}}; });
  for (const Mat3d& information :
       {Mat3d{{1, 2, 0}, {2, 1, 0}, {0, 0, 1}}, Mat3d{{1, 0.5, 0}, {0, 1, 0}, {0, 0, 1}}}) {
    check("control point 0: its information matrix",
          [&](P p) { p.control_points = {{.information = information}}; });
  }
  check("check point 0: point 3 has a position already", [](P p) {
    p.control_points = {{3}};
    p.check_points = {{3}};
  });
}

}  // namespace
}  // namespace epiloom::test
