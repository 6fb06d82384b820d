#pragma once

#include "tree.hpp"

namespace epiloom::icp {

/// The direction in which a covariance is least; zero if it has no such direction.
EPILOOM_HD Vec3f flattest_direction(Mat3f covariance) {
  const float trace = covariance.trace();
  if (!(trace > 0)) return Vec3f::Zero();
  covariance /= trace;
  const auto adjugate = [](const Mat3f& matrix) {
    Mat3f result;
    EPILOOM_FOR(i, 3) result.col(i) = matrix.col((i + 1) % 3).cross(matrix.col((i + 2) % 3));
    return result;
  };
  // The adjugate has the same axes in the opposite order, so its powers tend to that direction.
  Mat3f power = adjugate(covariance);
  if (!(power.trace() > 1e-6F)) return Vec3f::Zero();
  EPILOOM_FOR(squaring, 4) {
    const Mat3f scaled = power / power.trace();
    EPILOOM_FOR(i, 3) power.col(i) = times<float>(scaled, scaled.col(i));
  }
  const Vec3f lower = power(0, 0) > power(1, 1) ? power.col(0) : power.col(1);
  return (power(2, 2) > max(power(0, 0), power(1, 1)) ? Vec3f(power.col(2)) : lower).normalized();
}

/// Gives each `stride`th point that has no normal that of the plane through all points in a ball
/// around it. The ball reaches the `kLeastNeighbours` nearest of those that are stored next to it,
/// and is halved while it holds more than `kMostNeighbours`.
struct NormalEstimate {
  Tree tree;
  Vec3f* normals;
  int stride;

  static constexpr int kLeastNeighbours = 8;
  static constexpr int kMostNeighbours = 64;
  static constexpr int kLeaves = 3;

  EPILOOM_HD float squared_radius(int index, const Vec3f& centre) const {
    const int first = max(min(index / kFan - 1, tree.leaf_count() - kLeaves), 0);
    Eight distances[kLeaves];  // NOLINT(*-avoid-c-arrays)
    EPILOOM_FOR(leaf, kLeaves)
    distances[leaf] =
        tree.leaves[min(first + leaf, tree.leaf_count() - 1)].squared_distances(centre);
    Eight enough;
    EPILOOM_FOR_EIGHT(i) enough[i] = kNowhere;
    EPILOOM_FOR(leaf, kLeaves) {
      Eight within{};
      EPILOOM_FOR(other, kLeaves * kFan) {
        const float distance = distances[other / kFan].of(other % kFan);
        EPILOOM_FOR_EIGHT(i) within[i] += distance <= distances[leaf][i] ? 1.F : 0.F;
      }
      EPILOOM_FOR_EIGHT(i)
      enough[i] = min(enough[i], within[i] >= kLeastNeighbours ? distances[leaf][i] : kNowhere);
    }
    return least(enough);
  }

  /// The number of points in a ball, and the sums of their offsets and of the products of those.
  /// It stops once there are more than `kMostNeighbours`.
  EPILOOM_HD Vector<10> moments(const Vec3f& centre, float bound) const {
    Eight sums[9]{};  // NOLINT(*-avoid-c-arrays)
    int count = 0;
    tree.for_each_leaf(centre, bound, [&](int number) {
      const Leaf& leaf = tree.leaves[number];
      const Eight distances = leaf.squared_distances(centre);
      const unsigned inside = distances.at_most(bound);
      if (inside == 0) return;
      EPILOOM_FOR_EIGHT(i) {
        const float one = distances[i] <= bound ? 1 : 0;
        const float x = one * (leaf.x[i] - centre.x());
        const float y = one * (leaf.y[i] - centre.y());
        const float z = one * (leaf.z[i] - centre.z());
        sums[0][i] += x, sums[1][i] += y, sums[2][i] += z;
        sums[3][i] += x * x, sums[4][i] += x * y, sums[5][i] += x * z;
        sums[6][i] += y * y, sums[7][i] += y * z, sums[8][i] += z * z;
      }
      count += bit_count(inside);
      if (count > kMostNeighbours) bound = -1;
    });
    Vector<10> totals{static_cast<float>(count)};
    EPILOOM_FOR(i, 9) totals[i + 1] = total(sums[i]);
    return totals;
  }

  EPILOOM_HD int count() const { return divide_up(tree.count, stride); }
  EPILOOM_HD void operator()(int item) const {
    const int index = item * stride;
    if (normals[index].squaredNorm() > 0) return;
    const Vec3f centre = tree.point(index);
    Vector<10> sums;
    float bound = squared_radius(index, centre);
    do {
      sums = moments(centre, bound);
      bound /= 4;
    } while (sums[0] > kMostNeighbours && bound > 0);
    const Vec3f sum(sums[1], sums[2], sums[3]);
    Mat3f scatter;
    scatter.col(0) = Vec3f(sums[4], sums[5], sums[6]) - sum * (sum.x() / sums[0]);
    scatter.col(1) = Vec3f(sums[5], sums[7], sums[8]) - sum * (sum.y() / sums[0]);
    scatter.col(2) = Vec3f(sums[6], sums[8], sums[9]) - sum * (sum.z() / sums[0]);
    normals[index] = flattest_direction(scatter);
  }
};

/// For two clouds at once, with `kSearchThreads` items for each point.
struct EstimateNormals {
  NormalEstimate first;
  NormalEstimate second;

  EPILOOM_HD void operator()(int thread) const {
    const int item = thread / kSearchThreads;
    const bool is_first = item < first.count();
    (is_first ? first : second)(is_first ? item : item - first.count());
  }
};

}  // namespace epiloom::icp
