#include "verdict.hpp"

#include <Eigen/Eigenvalues>

namespace epiloom::icp {
namespace {

using Mat6d = Eigen::Matrix<double, 6, 6>;

/// Fewer can be fitted to anything.
constexpr float kLeastInliers = 12;
/// The inliers' share of the matches; surfaces that merely cross each other have less.
constexpr float kLeastAgreement = 0.8F;

/// The same quadratic form for motions that turn about `pivot`.
Mat6d about(const Triangle<6>& form, const Vec3d& pivot) {
  const Mat6d matrix = Mat6d::NullaryExpr(
      [&](Eigen::Index row, Eigen::Index column) { return form(int(row), int(column)); });
  Mat6d to_origin = Mat6d::Identity();
  for (int axis = 0; axis < 3; ++axis)
    to_origin.col(axis).tail<3>() = pivot.cross(Vec3d::Unit(axis));
  return to_origin.transpose() * matrix * to_origin;
}

/// A turn counts by how far it moves a point at the inliers' mean radius.
double constraint_of(const Evidence& evidence, const Vec3d& centre) {
  const double squared_radius =
      evidence.weighted_squared_radius / evidence.weight - centre.squaredNorm();
  if (squared_radius <= 0) return 0;
  Eigen::DiagonalMatrix<double, 6> scale;
  scale.diagonal() << Vec3d::Constant(1 / std::sqrt(squared_radius)), Vec3d::Ones();
  const Mat6d form = scale * about(evidence.agreed, centre) * scale;
  const auto firmness =
      Eigen::SelfAdjointEigenSolver<Mat6d>(form, Eigen::EigenvaluesOnly).eigenvalues().eval();
  return firmness[0] > 0 ? firmness[0] / firmness[5] : 0;
}

}  // namespace

Alignment judge(const Outcome& outcome, const Standards& standards) {
  Evidence evidence{};
  evidence.for_each_sum([&](int i, float& sum) { sum = outcome.evidence[i]; });
  Alignment fit{{Rotation(outcome.pose.rotation.cast<double>()).normalized(),
                 outcome.pose.translation.cast<double>()},
                FitStatus::too_little_overlap,
                outcome.iterations};
  if (evidence.inliers < kLeastInliers) return fit;

  fit.fitness = evidence.inliers / evidence.points;
  fit.rms = std::sqrt(evidence.squared_distances / evidence.inliers);
  fit.pivot = Vec3f(evidence.weighted_position).cast<double>() / evidence.weight;
  fit.constraint = constraint_of(evidence, fit.pivot);
  // No residual is known to be smaller than the rounding of a float.
  const double variance = max<double>(evidence.weighted_squared_distances,
                                      square(1e-7) * evidence.weighted_squared_radius) /
                          evidence.inliers;
  fit.information = about(unpack_equations(outcome.equations).ata, fit.pivot) / variance;

  if (fit.fitness < standards.min_fitness) return fit;
  fit.status = evidence.inliers < kLeastAgreement * evidence.matched ? FitStatus::poor_fit
               : fit.constraint < standards.min_constraint           ? FitStatus::degenerate
               : outcome.last_step > standards.max_last_step         ? FitStatus::not_converged
                                                                     : FitStatus::converged;
  return fit;
}

}  // namespace epiloom::icp
