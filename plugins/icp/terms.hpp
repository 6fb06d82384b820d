#pragma once

#include "sums.hpp"

// What the matches of an iteration add up to. A `Matcher` has a `method()`, `count()` source
// points, and `find(max_distance, pose, item)`, which gives each one's `Match`.

namespace epiloom::icp {

enum class Method : std::uint8_t { point_to_plane, point_to_point, gicp };

/// Some iterations at one scale.
struct Phase {
  int detail;  ///< Which source points the matcher takes.
  int max_iterations;
  float max_distance;
  BasicLoss<float> loss;
  float tolerance;  ///< It ends when a step moves the points less.
};

/// In the target's frame.
struct Match {
  enum class State : std::uint8_t { no_point, unmatched, matched };

  State state = State::no_point;
  Vec3f source;
  Vec3f target;
  Vec3f normal;
  Vec3f source_normal;  ///< Of either sign; zero if it is not known.
  float weight;

  EPILOOM_HD float distance_along(const Vec3f& direction) const {
    return direction.dot(target - source);
  }
};

EPILOOM_HD int rows_of(Method method) { return method == Method::point_to_plane ? 1 : 3; }

/// Each method pulls a source point along one or three directions. Calls
/// `pull(row, direction, weight)` for them.
template <class Pull>
EPILOOM_HD void for_each_pull(const Match& match, Method method, const BasicLoss<float>& loss,
                              const Pull& pull) {
  if (method == Method::point_to_plane) {
    return pull(0, match.normal,
                match.weight * loss(square(match.distance_along(match.normal))).slope);
  }
  Mat3f directions = Mat3f::Identity();
  Vec3f weights = Vec3f::Ones();
  if (method == Method::gicp) {
    // Segal, Haehnel and Thrun, RSS 2009. Each surface has the covariance I - (1 - e) n nᵀ; these
    // are the axes of their sum, and the inverse variances there, scaled to at most 1.
    constexpr float kFlatness = 1e-3F;
    const float cosine = match.normal.dot(match.source_normal);
    const Vec3f other = cosine < 0 ? Vec3f(-match.source_normal) : match.source_normal;
    const Vec3f mean = (match.normal + other).normalized();
    const Vec3f across = match.normal.cross(other);
    const Vec3f any = fabsf(mean.x()) < 0.7F ? Vec3f::UnitX() : Vec3f::UnitY();
    directions.col(0) = mean;
    directions.col(2) = (across.squaredNorm() > 1e-6F ? across : mean.cross(any)).normalized();
    directions.col(1) = mean.cross(directions.col(2));
    const auto weight = [&](float flat) { return 2 * kFlatness / (2 - (1 - kFlatness) * flat); };
    weights = {weight(1 + min(fabsf(cosine), 1.0F)), weight(1 - fabsf(cosine)), kFlatness};
  }
  const float squared = method == Method::gicp ? square(match.distance_along(directions.col(0)))
                                               : (match.target - match.source).squaredNorm();
  weights *= match.weight * loss(squared).slope;
  EPILOOM_FOR(row, 3) pull(row, Vec3f(directions.col(row)), weights[row]);
}

template <class Matcher>
struct Matching {
  static constexpr int kCudaThreads = Matcher::kCudaThreads;

  Matcher matcher;
  Phase phase;
  Rigid3f pose;

  EPILOOM_HD int count() const { return matcher.count(); }
  EPILOOM_HD Match find(int item) const { return matcher.find(phase.max_distance, pose, item); }
};

template <class Matcher>
struct EquationsTerm : Matching<Matcher> {
  using Sum = NormalEquations<float>;

  EPILOOM_HD void add(int item, Sum& sum) const {
    const Match match = this->find(item);
    if (match.state != Match::State::matched) return;
    for_each_pull(match, this->matcher.method(), this->phase.loss,
                  [&](int, const Vec3f& direction, float weight) {
                    sum.add(match.source, direction, match.distance_along(direction), weight);
                  });
  }
};

/// Writes the same equations as `PlaneMatches`, for another builder.
template <class Matcher>
struct WriteMatches : Matching<Matcher> {
  Vec3f* source;
  Vec3f* target;
  Vec3f* normals;
  float* weights;

  EPILOOM_HD void operator()(int thread) const {
    const int item = thread / (Team::kSize > 1 ? Matcher::kCudaThreads : 1);
    const Match match = this->find(item);
    const int rows = rows_of(this->matcher.method());
    const auto write = [&](int row, const Vec3f& from, const Vec3f& to, const Vec3f& direction,
                           float weight) {
      const int i = item * rows + row;
      source[i] = from;
      target[i] = to;
      normals[i] = direction;
      weights[i] = weight;
    };
    if (match.state != Match::State::matched) {
      const Vec3f none = Vec3f::Constant(NAN);
      for (int row = 0; row < rows; ++row) write(row, none, none, none, 0);
      return;
    }
    for_each_pull(match, this->matcher.method(), this->phase.loss,
                  [&](int row, const Vec3f& direction, float weight) {
                    write(row, match.source, match.target, direction, weight);
                  });
  }
};

/// What a fit is judged by.
struct Evidence {
  /// As AᵀA, but with the target's normal in one factor and the source's in the other. Noise in the
  /// normals makes any surface seem to hold every motion; it does not agree between the two.
  Triangle<6> agreed;
  float points;
  float matched;
  float inliers;  ///< Within the loss's width. The rest is of these.
  float squared_distances;
  float weight;
  float weighted_squared_distances;
  float weighted_position[3];  // NOLINT(*-avoid-c-arrays)
  float weighted_squared_radius;

  template <class Visit>
  EPILOOM_HD void for_each_sum(const Visit& visit) {
    EPILOOM_FOR(i, kAtaCount) visit(i, agreed.packed[i]);
    int next = kAtaCount;
    const auto visit_all = [&](auto&... sums) { (visit(next++, sums), ...); };
    visit_all(points, matched, inliers, squared_distances, weight, weighted_squared_distances,
              weighted_position[0], weighted_position[1], weighted_position[2],
              weighted_squared_radius);
  }
};

EPILOOM_HD Packed pack(Evidence evidence) {
  Packed packed{};
  evidence.for_each_sum([&](int i, float sum) { packed[i] = sum; });
  return packed;
}

template <class Matcher>
struct EvidenceTerm : Matching<Matcher> {
  using Sum = Evidence;

  EPILOOM_HD void add(int item, Sum& sum) const {
    const Match match = this->find(item);
    if (match.state == Match::State::no_point) return;
    sum.points += 1;
    if (match.state == Match::State::unmatched) return;
    sum.matched += 1;
    const float squared = square(match.distance_along(match.normal));
    if (squared * min(match.weight, 1.0F) > square(this->phase.loss.width)) return;
    sum.inliers += 1;
    sum.squared_distances += squared;
    sum.weight += match.weight;
    sum.weighted_squared_distances += match.weight * squared;
    EPILOOM_FOR(i, 3) sum.weighted_position[i] += match.weight * match.source[i];
    sum.weighted_squared_radius += match.weight * match.source.squaredNorm();

    const float half = match.normal.dot(match.source_normal) < 0 ? -0.5F : 0.5F;
    const Vector<6> of_target = motion_row(match.source, match.normal);
    const Vector<6> of_source = motion_row(match.source, half * match.weight * match.source_normal);
    sum.agreed.add_product(of_target, of_source);
    sum.agreed.add_product(of_source, of_target);
  }
};

}  // namespace epiloom::icp
