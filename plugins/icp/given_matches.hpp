#pragma once

#include "sums.hpp"

namespace epiloom::icp {

/// The term of `point_to_plane`.
struct GivenMatches {
  using Sum = NormalEquations<float>;

  const Vec3f* source;
  const Vec3f* target;
  const Vec3f* normals;
  const float* weights;  ///< May be null.
  int matches;
  BasicLoss<float> loss;

  EPILOOM_HD int count() const { return matches; }
  EPILOOM_HD void add(int i, Sum& sum) const {
    const Vec3f point = source[i];
    const Vec3f normal = normals[i];
    // Any number that is not finite makes this so.
    const float distance = normal.dot(target[i] - point);
    const float weight = (weights == nullptr ? 1 : weights[i]) * loss(square(distance)).slope;
    if (!(weight > 0 && fabsf(distance) + weight < INFINITY)) return;
    sum.add(point, normal, distance, weight);
    sum.squared_residuals += square(distance);
    sum.inliers += 1;
  }
};

}  // namespace epiloom::icp
