#include "jacobians.hpp"
#include "linear_model.hpp"

namespace epiloom::bundle {
namespace {

std::unique_ptr<LinearModel> make_model(const Stream& stream, const SolverTask& task,
                                        const LinearOptions& options) {
  if (Layout::is_radial(task)) return make_schur_model<RadialJacobians>(stream, task, options);
  if (Layout::slots_needed(task) <= 16)
    return make_schur_model<StoredJacobians<16>>(stream, task, options);
  return make_schur_model<StoredJacobians<25>>(stream, task, options);
}

}  // namespace

Solution minimize(const Stream& stream, const SolverTask& task, const LinearOptions& options) {
  constexpr double kFirstDamping = 1e-5;
  constexpr double kLeastDamping = 1e-9;
  constexpr double kLeastAfterFailure = 1e-7;
  constexpr double kMostDamping = 1e8;
  const std::unique_ptr<LinearModel> model = make_model(stream, task, options);
  Solution solution{.reason = StopReason::max_iterations};
  double cost = model->evaluate();
  const auto record = [&](int linear_steps) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - task.start;
    solution.iterations.push_back({cost, elapsed.count(), linear_steps});
  };
  record(0);
  if (!std::isfinite(cost))
    return {task.problem.start, StopReason::invalid_start, solution.iterations};

  double damping = kFirstDamping;
  double fastest_fall = 0.1;
  double rise = 2;
  for (int iteration = 0; iteration < task.max_iterations; ++iteration) {
    const Trial trial = model->try_step(damping);
    const double gain = cost - trial.cost;
    const double negligible = task.function_tolerance * cost;
    if (gain > 0) {
      model->accept();
      cost = trial.cost;
      damping = max(
          damping * clamp(1 - std::pow(2 * gain / trial.predicted_gain - 1, 3), fastest_fall, 2.0),
          kLeastDamping);
      rise = 2;
    } else {
      model->evaluate();
      damping = max(damping, kLeastAfterFailure) * rise;
      rise *= 2;
      fastest_fall = 0.5;  // Now that the limit is known, stay near it.
    }
    record(trial.linear_steps);
    if (std::abs(gain) <= negligible || trial.predicted_gain <= negligible ||
        damping > kMostDamping) {
      solution.reason = damping > kMostDamping ? StopReason::no_progress : StopReason::converged;
      break;
    }
  }
  solution.state = model->state();
  return solution;
}

}  // namespace epiloom::bundle
