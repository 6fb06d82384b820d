#pragma once

#include <memory>

#include "epiloom/bundle_solver.hpp"

namespace epiloom::bundle {

enum class LinearSolver : std::uint8_t { automatic, implicit, explicit_matrix, dense };

struct LinearOptions {
  LinearSolver solver = LinearSolver::automatic;
  int max_steps = 500;
  double forcing = 0.1;
};

struct Trial {
  double cost;
  double predicted_gain;
  int linear_steps;
};

/// A problem on the device, as Levenberg-Marquardt sees it.
class LinearModel {
 public:
  virtual ~LinearModel() = default;

  /// The cost of the present estimate. Call it first, and after each trial that is not accepted.
  virtual double evaluate() = 0;
  virtual Trial try_step(double damping) = 0;
  virtual void accept() = 0;
  virtual BundleState state() const = 0;
};

/// Defined in schur_model.hpp, and compiled in one file for each kind of Jacobians.
template <class Jacobians>
std::unique_ptr<LinearModel> make_schur_model(const Stream& stream, const SolverTask& task,
                                              const LinearOptions& options);

Solution minimize(const Stream& stream, const SolverTask& task, const LinearOptions& options);

}  // namespace epiloom::bundle
