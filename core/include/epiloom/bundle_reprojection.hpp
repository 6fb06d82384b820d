#pragma once

#include "epiloom/bundle_problem.hpp"
#include "epiloom/bundle_residuals.hpp"

namespace epiloom {

inline double weight_of(const BundleProblem& problem, std::size_t observation) {
  return problem.weights.empty() ? 1 : problem.weights[observation];
}
/// An observation's own Huber loss, or else `shared`.
inline Loss loss_of(const BundleProblem& problem, std::size_t observation, const Loss& shared) {
  if (problem.huber_widths.empty()) return shared;
  return {Loss::Kind::huber, problem.huber_widths[observation]};
}

/// Evaluates a state on the host. It refers to its arguments, which must not change.
class Reprojection {
 public:
  Reprojection(const std::vector<BundleImage>& images, const BundleState& state);

  const Placement<double>& placement(std::size_t image) const { return placements_[image]; }
  Vec2d residual_px(const Observation& observation) const;

 private:
  const std::vector<BundleImage>& images_;
  const BundleState& state_;
  std::vector<Placement<double>> placements_;
};

}  // namespace epiloom
