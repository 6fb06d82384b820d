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
struct EstimateNormals {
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
    distances[leaf] = tree.leaves[min(first + leaf, tree.leaf_count() - 1)].squared_distances(centre);
    Eight enough;
    EPILOOM_EACH_CHILD(i) enough[i] = kNowhere;
    EPILOOM_FOR(leaf, kLeaves) {
      Vector<kFan, int> within{};
      EPILOOM_FOR(other, kLeaves * kFan) {
        const float distance = distances[other / kFan][other % kFan];
        EPILOOM_EACH_CHILD(i) within[i] += distance <= distances[leaf][i] ? 1 : 0;
      }
      EPILOOM_EACH_CHILD(i)
      enough[i] = min(enough[i], within[i] >= kLeastNeighbours ? distances[leaf][i] : kNowhere);
    }
    return Tree::least(enough);
  }

  /// The number of points in a ball, and the sums of their offsets and of the products of those.
  /// It stops once there are more than `kMostNeighbours`.
  EPILOOM_HD Vector<10> moments(const Vec3f& centre, float bound) const {
    constexpr int kLanes = Team::kSize == 1 ? kFan : 1;  // The CPU sums in vectors.
    Vector<kLanes> sums[9]{};                            // NOLINT(*-avoid-c-arrays)
    int count = 0;
    tree.for_each_leaf(centre, bound, [&](int number) {
      const Leaf leaf = tree.leaves[number];
      const Eight distances = leaf.squared_distances(centre);
      const unsigned inside = at_most(distances, bound);
      if (inside == 0) return;
      EPILOOM_EACH_CHILD(i) {
        const float one = distances[i] <= bound ? 1 : 0;
        const float x = one * (leaf.x[i] - centre.x());
        const float y = one * (leaf.y[i] - centre.y());
        const float z = one * (leaf.z[i] - centre.z());
        const int lane = kLanes == 1 ? 0 : i;
        sums[0][lane] += x, sums[1][lane] += y, sums[2][lane] += z;
        sums[3][lane] += x * x, sums[4][lane] += x * y, sums[5][lane] += x * z;
        sums[6][lane] += y * y, sums[7][lane] += y * z, sums[8][lane] += z * z;
      }
      count += bit_count(inside);
      if (count > kMostNeighbours) bound = -1;
    });
    Vector<10> total{static_cast<float>(count)};
    EPILOOM_FOR(i, 9) EPILOOM_FOR(lane, kLanes) total[i + 1] += sums[i][lane];
    return total;
  }

  EPILOOM_HD void operator()(int item) const {
    const int index = item * stride;
    if (normals[index].squaredNorm() > 0) return;
    const Vec3f centre = tree.point(index);
    Vector<10> total;
    float bound = squared_radius(index, centre);
    do {
      total = moments(centre, bound);
      bound /= 4;
    } while (total[0] > kMostNeighbours && bound > 0);
    const Vec3f sum(total[1], total[2], total[3]);
    Mat3f scatter;
    scatter.col(0) = Vec3f(total[4], total[5], total[6]) - sum * (sum.x() / total[0]);
    scatter.col(1) = Vec3f(total[5], total[7], total[8]) - sum * (sum.y() / total[0]);
    scatter.col(2) = Vec3f(total[6], total[8], total[9]) - sum * (sum.z() / total[0]);
    normals[index] = flattest_direction(scatter);
  }
};

}  // namespace epiloom::icp
