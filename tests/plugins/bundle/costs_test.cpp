// What an adjuster minimises: weights, losses, GNSS and control points.

#include "support/bundle.hpp"

namespace epiloom::test {
namespace {

const Vec3d kUtm(500'000, 5'400'000, 300);

/// Checks the result against the cost's definition, and against Ceres run to the end.
Adjustment check_optimum(const Adjuster& adjust, const BundleProblem& problem,
                         const Loss& loss = {}) {
  const std::array names{"squares", "huber", "cauchy"};
  Json options{{"loss", names.at(static_cast<int>(loss.kind))}, {"loss_width", loss.width}};
  Adjustment result = adjust(problem, options);
  CHECK(result.reason == StopReason::converged);
  const double cost = cost_of(problem, result.state, loss);
  CHECK(result.final_cost == Approx(cost).epsilon(1e-6));              // Rounding, at UTM.
  CHECK(result.iterations.back().cost == Approx(cost).epsilon(1e-4));  // A solver may use floats.
  CHECK(cost < cost_of(problem, problem.start, loss));

  options["function_tolerance"] = 1e-12;
  const Adjustment best = Adjuster{"ceres", cpu_device()}(problem, options);
  CHECK(cost == Approx(best.final_cost).epsilon(1e-4));  // It stops at gains of 1e-6 a step.
  return result;
}

/// Moves every 23rd observation by 40 pixels.
void add_blunders(BundleProblem& problem) {
  for (std::size_t i = 0; i < problem.observations.size(); i += 23)
    problem.observations[i].y_px += 40;
}

/// Of 1 cm on each axis, where the images truly are.
void add_gnss(BundleScene& scene) {
  for (int image = 0; image < std::ssize(scene.problem.images); ++image) {
    scene.problem.centre_priors.push_back(
        {image, scene.true_centre(image), 1e4 * Mat3d::Identity()});
  }
}

void shift_start(BundleState& start, const Vec3d& shift) {
  for (Vec3d& point : start.points) point += shift;
  for (Capture& capture : start.captures) {
    capture.rig_from_world = capture.rig_from_world * Rigid3d{.translation = -shift};
  }
}

ADJUSTER_TEST_CASE("noisy observations end at the least squares") {
  const BundleScene scene = make_bundle(
      {.captures = 12, .points = 200, .cameras = 12, .track_length = 5, .noise_px = 0.5});
  const Adjustment result = check_optimum(adjust, scene.problem);
  // Twice the cost is 0.25 times chi-squared of 2000 - (600 + 108 - 7) degrees: 4% of spread.
  CHECK(result.final_cost == Approx(0.125 * 1299).epsilon(0.12));
}

ADJUSTER_TEST_CASE("a weight counts as that many observations") {
  BundleScene scene = make_bundle({.points = 40, .noise_px = 1});
  scene.anchor();
  BundleProblem repeated = scene.problem;
  repeated.observations.clear();
  for (const Observation& seen : scene.problem.observations) {
    const std::size_t weight = scene.problem.weights.size() % 5;
    scene.problem.weights.push_back(static_cast<float>(weight));
    repeated.observations.insert(repeated.observations.end(), weight, seen);
  }
  // The noise moves the optimum by 0.02.
  CHECK(max_distance(check_optimum(adjust, scene.problem).state, adjust(repeated).state) < 1e-3);
}

ADJUSTER_TEST_CASE("robust losses withstand blunders") {
  BundleScene scene = make_bundle({.noise_px = 0.1});
  scene.anchor();
  add_blunders(scene.problem);
  const double plain = max_distance(adjust(scene.problem).state, scene.truth);
  const auto error_with = [&](const Loss& loss) {
    return max_distance(check_optimum(adjust, scene.problem, loss).state, scene.truth);
  };
  // A blunder pulls as 40 pixels, as 2 under Huber and as 0.1 under Cauchy, beside noise of 0.1.
  CHECK(error_with({Loss::Kind::huber, 2}) < plain / 5);
  CHECK(error_with({Loss::Kind::cauchy, 2}) < plain / 15);
}

ADJUSTER_TEST_CASE("an observation's own Huber width replaces the loss") {
  BundleScene scene = make_bundle({.noise_px = 0.3});
  add_blunders(scene.problem);
  for (std::size_t i = 0; i < scene.problem.observations.size(); ++i) {
    scene.problem.huber_widths.push_back(i % 2 == 0 ? 1.5F : i % 3 == 0 ? INFINITY : 4);
    scene.problem.weights.push_back(i % 5 == 0 ? 0.25F : 2);
  }
  check_optimum(adjust, scene.problem, {Loss::Kind::cauchy, 0.5});
}

ADJUSTER_TEST_CASE("GNSS brings a block into its frame") {
  BundleScene scene = make_bundle({.points = 50,
                                   .sensors = GENERATE(0, 1),
                                   .origin = GENERATE(as<Vec3d>(), Vec3d::Zero(), kUtm)});
  add_gnss(scene);
  shift_start(scene.problem.start, {1, -2, 0.5});
  const Adjustment result = adjust(scene.problem);
  CHECK(max_distance(result.state, scene.truth) < 1e-4);  // Pixels are rounded to float.
  CHECK(result.movement.mean_distance == Approx(std::sqrt(5.25)).margin(0.05));
}

ADJUSTER_TEST_CASE("GNSS weighs by its information and its Huber width") {
  BundleScene scene = make_bundle({.points = 50, .sensors = 1, .noise_px = 0.5});
  add_gnss(scene);
  const Mat3d root{{100, 30, 0}, {0, 80, -40}, {0, 0, 20}};
  for (PositionPrior& prior : scene.problem.centre_priors) {
    prior.information = root.transpose() * root;
    prior.position += 0.01 * Vec3d(prior.index % 3 - 1, prior.index % 2, prior.index % 5 - 2);
  }
  scene.problem.centre_priors[2].information = Vec3d(0, 0, 1e4).asDiagonal();  // Height alone.
  scene.problem.centre_priors[5].position.x() += 1;
  const double plain = max_distance(check_optimum(adjust, scene.problem).state, scene.truth);
  scene.problem.centre_priors[5].huber_width = 2;  // Of a blunder of 100.
  CHECK(max_distance(check_optimum(adjust, scene.problem).state, scene.truth) < plain / 3);
}

ADJUSTER_TEST_CASE("a held axis is met exactly") {
  BundleScene scene = make_bundle(
      {.points = 50, .noise_px = 0.5, .origin = GENERATE(as<Vec3d>(), Vec3d::Zero(), kUtm)});
  add_gnss(scene);
  std::vector<PositionPrior>& priors = scene.problem.centre_priors;
  priors[1].held = {false, false, true};
  priors[4].held = {true, true, true};
  priors[6].held = {true, false, false};
  for (const int image : {1, 4, 6}) priors[image].position += Vec3d(0.02, -0.02, 0.02);

  const Adjustment result = check_optimum(adjust, scene.problem);
  for (const PositionPrior& prior : priors) {
    const Vec3d offset =
        centre_of(result.state.captures[prior.index].rig_from_world) - prior.position;
    // A pose holds its centre to a few of a double's steps, which are 1e-9 at UTM.
    for (int axis = 0; axis < 3; ++axis) CHECK((std::abs(offset[axis]) < 2e-8) == prior.held[axis]);
  }
}

ADJUSTER_TEST_CASE("fixed control points bring a block into their frame") {
  BundleScene scene = make_bundle({.origin = kUtm});
  shift_start(scene.problem.start, {0.1, -0.2, 0.1});
  for (const int point : {3, 20, 41, 77}) scene.fix_point(point);
  const Adjustment result = adjust(scene.problem);
  CHECK(max_distance(result.state, scene.truth) < 1e-4);  // Pixels are rounded to float.
  CHECK(result.state.points[20] == scene.truth.points[20]);
}

ADJUSTER_TEST_CASE("soft control points give way and report by how much") {
  BundleScene scene = make_bundle({.noise_px = 0.1, .origin = kUtm});
  shift_start(scene.problem.start, {0.5, -0.2, 0.1});
  const Mat3d information{{4e4, 1e4, 0}, {1e4, 3e4, 0}, {0, 0, 1e4}};
  for (int point = 0; point < 100; point += 10) {
    scene.problem.control_points.push_back({point, scene.truth.points[point], information, 1});
  }
  scene.problem.control_points[3].position.z() += 0.5;

  const Adjustment result = check_optimum(adjust, scene.problem);
  REQUIRE(result.control_errors.size() == 10);
  for (const auto& [point, error] : result.control_errors) {
    // The blunder pulls as one standard deviation, 0.01, and nine others share that.
    CHECK((error - Vec3d(0, 0, point == 30 ? -0.5 : 0)).norm() < 0.01);
  }
}

ADJUSTER_TEST_CASE("check points measure and have no say") {
  BundleScene scene = make_bundle({.origin = kUtm});
  add_gnss(scene);
  shift_start(scene.problem.start, {3, 0, 0});
  const Vec3d survey_error(0.2, -0.1, 0.3);
  scene.problem.check_points = {{9, scene.truth.points[9] + survey_error},
                                {5, scene.truth.points[5]},
                                {7, scene.truth.points[7]}};
  std::erase_if(scene.problem.observations,
                [](const Observation& seen) { return seen.point == 7 && seen.image > 0; });
  for (Observation& seen : scene.problem.observations) seen.x_px += seen.point == 7 ? 50 : 0;

  Adjustment result = adjust(scene.problem);
  REQUIRE(result.check_errors.size() == 2);  // One ray does not make a point.
  CHECK(result.check_errors[0].point == 5);
  CHECK(result.check_errors[0].error.norm() < 1e-4);  // Pixels are rounded to float.
  CHECK((result.check_errors[1].error + survey_error).norm() < 1e-4);
  CHECK(result.residuals.observations == 97 * 8);
  CHECK(result.state.points[7] == scene.problem.start.points[7]);
  result.state.points[7] = scene.truth.points[7];
  CHECK(max_distance(result.state, scene.truth) < 1e-4);
}

ADJUSTER_TEST_CASE("a block at UTM coordinates converges as at the origin") {
  const Adjustment near = adjust(make_bundle({.cameras = 8, .noise_px = 0.5}).problem);
  Adjustment far = adjust(make_bundle({.cameras = 8, .noise_px = 0.5, .origin = kUtm}).problem);
  shift_start(far.state, -kUtm);
  CHECK(far.final_cost == Approx(near.final_cost).epsilon(1e-5));  // Each stops within 1e-6.
  CHECK(std::abs(std::ssize(far.iterations) - std::ssize(near.iterations)) <= 1);
  CHECK(max_distance(far.state, near.state) < 1e-3);  // A float there steps by 0.5.
}

TEST_CASE("each of Ceres's linear solvers reaches the same cost", "[bundle][ceres]") {
  const Adjuster adjust{"ceres", cpu_device()};
  const BundleProblem problem = make_bundle({.sensors = 1, .noise_px = 0.5}).problem;
  const double dense = adjust(problem, {{"linear_solver", "dense_schur"}}).final_cost;
  CHECK(adjust(problem, {{"linear_solver", "sparse_schur"}}).final_cost ==
        Approx(dense).epsilon(1e-5));
  const Adjustment iterative = adjust(problem, {{"linear_solver", "iterative_schur"}});
  CHECK(iterative.final_cost == Approx(dense).epsilon(1e-4));  // Its steps are inexact.
  CHECK(iterative.iterations.back().linear_steps > 1);
}

}  // namespace
}  // namespace epiloom::test
