#pragma once

#include <chrono>

#include "epiloom/bundle_problem.hpp"
#include "epiloom/bundle_residuals.hpp"
#include "epiloom/device.hpp"

// What passes between `BundleAdjuster` and the solver that implements it.

namespace epiloom {

/// The parameters to solve for. Each list is as long as its kind, except that `points` may be
/// empty.
struct Unknowns {
  std::vector<std::uint16_t> intrinsics;  ///< A bit for each of a camera's parameters.
  std::vector<std::uint8_t> sensors;
  std::vector<std::uint8_t> poses;
  std::vector<std::uint8_t> velocities;  ///< Only of captures with a rolling shutter.
  std::vector<std::uint8_t> points;      ///< Empty if all are free.
};

/// A problem whose indices are in range and whose numbers are finite. The solver goes by `unknowns`
/// instead of its freedom, and ignores its check points. Held axes start at their prior's position.
struct SolverTask {
  const BundleProblem& problem;
  const Unknowns& unknowns;
  Loss loss;
  int max_iterations = 100;
  double function_tolerance = 1e-6;  ///< Converged when a step gains less of the cost than this.
  std::chrono::steady_clock::time_point start;  ///< What `Iteration::seconds` counts from.
};

enum class StopReason : std::uint8_t {
  converged,
  max_iterations,
  no_progress,   ///< No step lowers the cost, however damped.
  invalid_start  ///< The first cost is not finite.
};

struct Iteration {
  double cost = 0;  ///< The lowest so far.
  double seconds = 0;
  int linear_steps = 0;
};

struct Solution {
  BundleState state;
  StopReason reason = StopReason::converged;
  std::vector<Iteration> iterations;  ///< The first is the start.
};

}  // namespace epiloom
