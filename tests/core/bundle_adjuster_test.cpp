// The base class alone, around a solver whose result is known.

#include "epiloom/bundle_adjuster.hpp"

#include "support/bundle.hpp"
#include "support/checks.hpp"

namespace epiloom::test {
namespace {

/// Returns the start turned, doubled and shifted, which costs the same.
class Drifter final : public BundleAdjuster {
 public:
  Drifter() : BundleAdjuster({.refine_velocity = true}) {}

  Vec3d first_capture_step = Vec3d::Zero();
  mutable const BundleProblem* given = nullptr;

 private:
  Solution solve(const Stream& /*stream*/, const SolverTask& task) const override {
    given = &task.problem;
    const Rigid3d drift{Rotation(Eigen::AngleAxisd(0.7, Vec3d(1, 2, 2) / 3)), {5, -3, 9}};
    BundleState state = task.problem.start;
    state.captures[0].rig_from_world.translation += first_capture_step;
    for (Vec3d& point : state.points) point = drift * (2 * point);
    for (Rigid3d& sensor : state.sensors_from_rigs) sensor.translation *= 2;
    for (auto& [pose, velocity] : state.captures) {
      pose = Rigid3d{pose.rotation, 2 * pose.translation} * drift.inverse();
      velocity = drift.rotation * (2 * velocity);
    }
    return {state, StopReason::converged, {{}}};
  }
};

TEST_CASE("a solver's drift is undone, also about a line of cameras", "[bundle]") {
  BundleProblem problem =
      make_bundle({.points = 10, .sensors = GENERATE(0, 1), .readout_s = 0.03}).problem;
  if (GENERATE(false, true)) {
    double along = 0;
    for (Capture& capture : problem.start.captures) {
      capture.rig_from_world.translation = capture.rig_from_world.rotation * Vec3d(++along, 0, 9);
    }
  }
  const Drifter drifter;
  const Adjustment result = drifter.run(Stream(), problem);
  CHECK(drifter.given == &problem);  // Not a copy.
  // Rounding, which the small share of the orientations in the fit magnifies.
  CHECK(max_distance(result.state, problem.start) < 1e-10);
  CHECK((result.state.captures[3].velocity - problem.start.captures[3].velocity).norm() < 1e-10);
  CHECK(result.movement.max_angle_deg < 1e-9);
}

TEST_CASE("one camera that moves far does not drag the frame along", "[bundle]") {
  const BundleProblem problem = make_bundle({.captures = 40, .points = 10}).problem;
  Drifter drifter;
  drifter.first_capture_step = {0, 3, 4};
  const Adjustment result = drifter.run(Stream(), problem);
  CHECK(result.movement.max_distance == Approx(5));
  CHECK((result.state.points[0] - problem.start.points[0]).norm() < 1e-10);  // Rounding.
}

TEST_CASE("a problem of many shares is checked and measured whole, on any threads", "[bundle]") {
  BundleProblem problem = make_bundle({.points = 10, .noise_px = 1}).problem;
  const double cost = cost_of(problem, problem.start);
  const std::vector<Observation> once = problem.observations;
  for (int copy = 1; copy < 700; ++copy) {
    problem.observations.insert(problem.observations.end(), once.begin(), once.end());
  }
  const Adjustment result = Drifter().run(Stream(), problem);
  CHECK(result.final_cost == Approx(700 * cost).epsilon(1e-9));  // Rounding.
  CHECK(result.residuals_by_image[7].observations == 7000);
  const Stream one_thread(Device({.name = "cpu", .threads = 1}));
  CHECK(Drifter().run(one_thread, problem).final_cost == result.final_cost);

  problem.observations.back().x_px = NAN;
  CHECK_THAT(REFUSAL(Drifter().run(Stream(), problem)), Has("observation 55999: "));
  problem.observations[100].point = 10;
  CHECK_THAT(REFUSAL(Drifter().run(Stream(), problem)), Has("observation 100: "));
}

}  // namespace
}  // namespace epiloom::test
