#pragma once

#include "terms.hpp"
#include "tree.hpp"

namespace epiloom::icp {

/// A cloud after voxel averaging.
struct SurfaceView {
  Tree tree;
  Vec3f* normals;  ///< Zero where there is none.
};

/// Matches each `stride`th source point with the nearest of the target.
struct CloudMatcher {
  static constexpr int kCudaThreads = kFan;

  SurfaceView source;
  SurfaceView target;
  Search* searches;  ///< One for each item, which always falls to the same GPU thread.
  Method chosen_method;
  int stride;

  EPILOOM_HD Method method() const { return chosen_method; }
  EPILOOM_HD int count() const { return divide_up(source.tree.count, stride); }

  EPILOOM_HD Match find(float max_distance, const Rigid3f& pose, int item) const {
    const int index = item * stride;
    Match match{Match::State::unmatched, pose * source.tree.point(index)};
    if (!(match.source.squaredNorm() < kNowhere)) return match;
    const int nearest = target.tree.nearest(match.source, max_distance, searches[item]);
    if (nearest < 0) return match;
    match.target = target.tree.point(nearest);
    match.normal = target.normals[nearest];
    match.source_normal = times(pose.rotation, source.normals[index]);
    match.weight = 1;
    if (match.normal.squaredNorm() > 0) match.state = Match::State::matched;
    return match;
  }
};

struct CloudPair {
  /// The `detail` of a phase.
  static constexpr int kSomePoints = 0;
  static constexpr int kAllPoints = 1;

  CloudMatcher some_points;
  CloudMatcher all_points;

  EPILOOM_HD CloudMatcher matcher(int detail) const {
    return detail == kSomePoints ? some_points : all_points;
  }
};

}  // namespace epiloom::icp
