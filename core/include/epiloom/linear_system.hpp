#pragma once

#include "epiloom/loss.hpp"
#include "epiloom/small_math.hpp"

namespace epiloom {

/// How far each part of a small motion moves `point` along `direction`.
EPILOOM_HD Vector<6> motion_row(const Vec3f& point, const Vec3f& direction) {
  const Vec3f turn = point.cross(direction);
  return {turn.x(), turn.y(), turn.z(), direction.x(), direction.y(), direction.z()};
}

/// The normal equations of a small motion x = (rotation vector, translation), which takes a source
/// point p to p + rotation × p + translation. Its best value solves `ata` x = `atb`.
template <class T>
struct NormalEquations {
  Triangle<6, T> ata;
  Vector<6, T> atb;
  T squared_residuals;  ///< Their sum, without weights.
  T inliers;            ///< How many matches kept a weight above 0.

  /// Adds the equation that `source` should move by `distance` along `normal`.
  EPILOOM_HD void add(const Vec3f& source, const Vec3f& normal, float distance, float weight) {
    const Vector<6> row = motion_row(source, normal);
    Vector<6> weighted{};
    weighted.add(weight, row);
    ata.add_product(weighted, row);
    EPILOOM_FOR(i, 6) atb[i] += T(weighted[i]) * T(distance);
  }
};
using LinearSystem = NormalEquations<double>;

/// Row by row, a source point, its match and the unit normal there, in one frame and near its
/// origin. The arrays have one shape. A match with a number that is not finite is left out.
struct PlaneMatches {
  Array<Vec3f> source;
  Array<Vec3f> target;
  Array<Vec3f> normals;
  Array<float> weights;  ///< Empty for 1. A match whose weight is not above 0 is left out.

  auto parts() { return std::tie(source, target, normals, weights); }
};

}  // namespace epiloom
