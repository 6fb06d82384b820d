#pragma once

#include "terms.hpp"

namespace epiloom::icp {

struct Schedule {
  static constexpr int kMaxPhases = 12;
  static constexpr int kMaxIterations = 300;  ///< Of a phase.

  Rigid3f start;
  float radius;  ///< How far the points lie from the target's origin.
  int phase_count = 0;
  Phase phases[kMaxPhases];  // NOLINT(*-avoid-c-arrays)
  Phase judging;             ///< Its loss's width tells the inliers.

  void add(const Phase& phase) { phases[phase_count++] = phase; }
};

struct Outcome {
  Rigid3f pose;
  int iterations;
  float last_step;
  Packed equations;  ///< Of the last iteration.
  Packed evidence;
};

/// Moves `pose` by the solution, and returns how far that takes the points. Damping keeps it still
/// along any motion that the equations leave free.
EPILOOM_HD float take_step(NormalEquations<float> equations, float radius, Rigid3f& pose) {
  constexpr float kDamping = 1e-5F;
  Triangle<6>& ata = equations.ata;
  const float weight = ata(3, 3) + ata(4, 4) + ata(5, 5);
  if (!(weight > 0)) return 0;
  EPILOOM_FOR(i, 6) ata(i, i) += kDamping * weight * (i < 3 ? square(radius) : 1);
  const auto factor = InverseFactor<6>::of(ata, kDamping);
  const Vector<6> step = factor.finish_solve(factor.whiten(equations.atb));
  const Vec3f turn(step[0], step[1], step[2]);
  const Vec3f shift(step[3], step[4], step[5]);
  const float scale = 1 / (1 + turn.squaredNorm() / 4);
  const auto turned = [&](const Vec3f& vector) -> Vec3f {  // Cayley's rotation.
    const Vec3f across = turn.cross(vector);
    return vector + scale * (across + 0.5F * turn.cross(across));
  };
  EPILOOM_FOR(i, 3) pose.rotation.col(i) = turned(pose.rotation.col(i));
  pose.translation = turned(pose.translation) + shift;
  // Along the directions that count: the step's length in the equations' own measure.
  return sqrtf(max(step.dot(equations.atb), 0.0F) / weight);
}

/// The ICP loop. On a GPU every thread runs it, and one of them has an `outcome` to fill.
/// `problem.matcher(detail)` gives the matcher of a phase.
template <class Driver, class Problem>
EPILOOM_HD void iterate(Driver& driver, const Problem& problem, const Schedule& schedule,
                        Outcome* outcome) {
  using Matcher = decltype(problem.matcher(0));
  Rigid3f pose = schedule.start;
  int iterations = 0;
  float step = 0;
  for (int index = 0; index < schedule.phase_count; ++index) {
    const Phase& phase = schedule.phases[index];
    const Matcher matcher = problem.matcher(phase.detail);
    for (int left = phase.max_iterations; left > 0; --left) {
      const Packed sums = driver.sum_equations(EquationsTerm<Matcher>{{matcher, phase, pose}});
      step = take_step(unpack_equations(sums), schedule.radius, pose);
      ++iterations;
      if (step < phase.tolerance) left = 1;
      if (outcome != nullptr && left == 1 && index + 1 == schedule.phase_count)
        outcome->equations = sums;
    }
  }
  const Packed evidence = driver.sum(
      EvidenceTerm<Matcher>{{problem.matcher(schedule.judging.detail), schedule.judging, pose}});
  if (outcome == nullptr) return;
  outcome->pose = pose;
  outcome->iterations = iterations;
  outcome->last_step = step;
  outcome->evidence = evidence;
}

/// Runs the whole loop in one kernel, and waits for it. Defined in iteration.cuh.
template <class Problem>
Outcome iterate_on_cuda(const Stream& stream, const Problem& problem, const Schedule& schedule);

}  // namespace epiloom::icp
