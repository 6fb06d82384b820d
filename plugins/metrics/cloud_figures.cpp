#include <mutex>
#include <nanoflann.hpp>

#include "dense_figures.hpp"

namespace epiloom::metrics {
namespace {

constexpr std::size_t kMostJudgedPoints = 300'000;
constexpr std::size_t kTruthStep = 7;

/// Finds the nearest of some points, which must outlive it.
class NearestPoints {
 public:
  struct Found {
    double distance = INFINITY;
    std::uint32_t index = 0;
  };

  explicit NearestPoints(const std::vector<Vec3d>& points)
      : points_(points), tree_(3, *this, {32}) {}

  /// The distance is infinite if none is within reach.
  Found find(const Vec3d& query, double reach) const {
    std::uint32_t index = 0;
    double squared = 0;
    nanoflann::KNNResultSet<double, std::uint32_t> result(1);
    result.init(&index, &squared);
    squared = reach * reach;
    return tree_.findNeighbors(result, query.data(), {}) ? Found{std::sqrt(squared), index}
                                                         : Found{};
  }

  // What nanoflann calls.
  std::size_t kdtree_get_point_count() const { return points_.size(); }
  double kdtree_get_pt(std::size_t index, std::size_t axis) const {
    return points_[index][Eigen::Index(axis)];
  }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }

 private:
  using Metric = nanoflann::L2_Simple_Adaptor<double, NearestPoints>;

  const std::vector<Vec3d>& points_;
  nanoflann::KDTreeSingleIndexAdaptor<Metric, NearestPoints, 3> tree_;
};

struct TruePoints {
  std::vector<Vec3d> positions;
  std::vector<float> depths;
};

/// Of every `step`th known pixel.
TruePoints true_points(const PlacedDepth& truth, std::size_t step) {
  TruePoints points;
  std::size_t known = 0;
  for (int y = 0; y < truth.depth.height(); ++y) {
    for (int x = 0; x < truth.depth.width(); ++x) {
      const float z = truth.depth.view()(x, y);
      if (z <= 0 || known++ % step != 0) continue;
      points.positions.push_back(truth.lift({x + 0.5, y + 0.5}, z));
      points.depths.push_back(z);
    }
  }
  return points;
}

/// What the truth says of a point of the cloud.
struct Verdict {
  double distance = INFINITY;  ///< To the nearest true point.
  double error = INFINITY;     ///< The same, as a share of that point's depth.
  bool in_front = false;       ///< Of the true surface, in some view.

  void merge(const Verdict& other) {
    std::tie(distance, error) =
        std::min(std::pair(distance, error), std::pair(other.distance, other.error));
    in_front |= other.in_front;
  }
};

/// By one view, on points spread evenly through the cloud.
std::vector<Verdict> judge_points(const PlacedDepth& truth, const std::vector<Vec3d>& cloud,
                                  std::size_t count, double reach) {
  const TruePoints known = true_points(truth, 1);
  const NearestPoints nearest(known.positions);
  std::vector<Verdict> verdicts(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Vec3d& point = cloud[i * cloud.size() / count];
    if (const auto [distance, index] = nearest.find(point, reach); std::isfinite(distance)) {
      verdicts[i] = {distance, distance / known.depths[index]};
    }
    const Vec3d seen = truth.camera_from_world * point;
    verdicts[i].in_front = seen.z() > 0 && seen.z() < truth.at(truth.camera.project(seen));
  }
  return verdicts;
}

}  // namespace

Rates cloud_rates(const Device& device, const std::vector<PlacedDepth>& truths,
                  const std::vector<Vec3d>& cloud) {
  double reach = 0;
  for (const PlacedDepth& truth : truths) {
    reach = max(reach, kTolerances.front() * std::ranges::max(truth.depth.values()));
  }
  const auto views = static_cast<int>(truths.size());
  std::mutex mutex;
  std::optional<NearestPoints> in_cloud;
  std::vector<Verdict> verdicts(std::min(cloud.size(), kMostJudgedPoints));
  device.parallel_for(1 + views, [&](int task) {
    if (task == 0) return void(in_cloud.emplace(cloud));
    const auto by_view = judge_points(truths[task - 1], cloud, verdicts.size(), reach);
    const std::scoped_lock lock(mutex);
    for (std::size_t i = 0; i < verdicts.size(); ++i) verdicts[i].merge(by_view[i]);
  });

  std::vector<double> gaps;  // From true points to the cloud, as shares of their depths.
  device.parallel_for(views, [&](int view) {
    const auto [positions, depths] = true_points(truths[view], kTruthStep);
    std::vector<double> own(depths.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i] = in_cloud->find(positions[i], kTolerances.front() * depths[i]).distance / depths[i];
    }
    const std::scoped_lock lock(mutex);
    gaps.insert(gaps.end(), own.begin(), own.end());
  });

  Rates rates{};
  for (std::size_t i = 0; i < kTolerances.size(); ++i) {
    double right = 0;
    double judged = 0;
    for (const Verdict& verdict : verdicts) {
      right += verdict.error <= kTolerances[i];
      judged += verdict.error <= kTolerances[i] || verdict.in_front;
    }
    const auto covered = std::ranges::count_if(gaps, [&](double g) { return g <= kTolerances[i]; });
    set_rates(rates, i, right / max(judged, 1.0), double(covered) / max(double(gaps.size()), 1.0));
  }
  return rates;
}

}  // namespace epiloom::metrics
