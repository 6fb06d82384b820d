#pragma once

#include "sums.hpp"

namespace epiloom::icp {

/// The term of `point_to_plane`.
struct GivenMatches {
  using Sum = NormalEquations<float>;
  static constexpr int kCudaThreads = 1;

  const Vec3f* source;
  const Vec3f* target;
  const Vec3f* normals;
  const float* weights;  ///< May be null.
  int matches;
  BasicLoss<float> loss;

  EPILOOM_HD int count() const { return matches; }
  struct Loaded {
    Vec3f point;
    Vec3f target;
    Vec3f normal;
    float weight;
  };
  EPILOOM_HD Loaded load(int i) const {
    return {source[i], target[i], normals[i], weights == nullptr ? 1 : weights[i]};
  }
  EPILOOM_HD void add(int i, Sum& sum) const { add(load(i), sum); }
  EPILOOM_HD void add(const Loaded& match, Sum& sum) const {
    // Any number of the match that is not finite makes this so.
    const float distance = match.normal.dot(match.target - match.point);
    const float weight = match.weight * loss(square(distance)).slope;
    if (!(weight > 0 && fabsf(distance) + weight < INFINITY)) return;
    sum.add(match.point, match.normal, distance, weight);
    sum.squared_residuals += square(distance);
    sum.inliers += 1;
  }
};

}  // namespace epiloom::icp
