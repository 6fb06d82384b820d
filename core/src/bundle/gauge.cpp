#include <Eigen/SVD>
#include <atomic>
#include <optional>

#include "shares.hpp"
#include "steps.hpp"

namespace epiloom::adjusting {
namespace {

/// The share that orientations have in the fit: enough to settle the turn about a line of centres.
constexpr double kOrientationWeight = 0.001;
constexpr double kStrayFactor = 5;  // Times the median distance.
constexpr int kMostFits = 5;

/// The similarities that change neither the cost nor anything fixed.
struct Gauge {
  bool turns = true;
  bool scales = true;
  std::optional<Vec3d> pivot;

  void pin(const Vec3d& position) {
    if (pivot && *pivot != position) turns = scales = false;
    pivot = position;
  }
  bool is_fixed() const { return pivot && !turns && !scales; }
};

struct Similarity {
  Vec3d from;
  Vec3d to;
  Mat3d rotation = Mat3d::Identity();
  double scale = 1;

  Vec3d operator*(const Vec3d& point) const { return to + scale * (rotation * (point - from)); }
};

/// The points that an observation with weight sees.
Flags points_in_use(const Device& device, const BundleProblem& problem) {
  Flags used(problem.start.points.size());
  for_each_index(device, problem.observations, [&](std::size_t i) {
    if (weight_of(problem, i) == 0) return;
    const std::atomic_ref flag(used[problem.observations[i].point]);
    if (!flag.load(std::memory_order_relaxed)) flag.store(1, std::memory_order_relaxed);
  });
  return used;
}

void restore_fixed(const Device& device, const SolverTask& task, BundleState& state) {
  const BundleState& start = task.problem.start;
  const Unknowns& unknowns = task.unknowns;
  for (std::size_t i = 0; i < state.cameras.size(); ++i) {
    const auto solved = state.cameras[i].parameters;
    state.cameras[i] = start.cameras[i];
    for (std::size_t k = 0; k < solved.size(); ++k) {
      if (unknowns.intrinsics[i] >> k & 1U) state.cameras[i].parameters[k] = solved[k];
    }
  }
  for (std::size_t i = 0; i < state.sensors_from_rigs.size(); ++i) {
    if (!unknowns.sensors[i]) state.sensors_from_rigs[i] = start.sensors_from_rigs[i];
  }
  for (std::size_t i = 0; i < state.captures.size(); ++i) {
    if (!unknowns.poses[i]) state.captures[i].rig_from_world = start.captures[i].rig_from_world;
    if (!unknowns.velocities[i]) state.captures[i].velocity = start.captures[i].velocity;
  }
  for_each_index(device, unknowns.points, [&](std::size_t i) {
    if (!unknowns.points[i]) state.points[i] = start.points[i];
  });
}

Gauge find_gauge(const SolverTask& task, const Counts& counts, const Flags& used_points,
                 const BundleState& state, const Reprojection& solved) {
  const BundleProblem& problem = task.problem;
  const Unknowns& unknowns = task.unknowns;
  Gauge gauge;
  const auto note_baseline = [&](const BundleImage& image) {
    if (image.sensor == BundleImage::kRigOrigin || unknowns.sensors[image.sensor]) return;
    if (!state.sensors_from_rigs[image.sensor].translation.isZero(0)) gauge.scales = false;
  };
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    const BundleImage& image = problem.images[i];
    const Capture& capture = state.captures[image.capture];
    note_baseline(image);
    if (!unknowns.poses[image.capture]) {
      gauge.pin(capture.rig_from_world.inverse().translation);
      gauge.turns = false;
    }
    if (image.readout_s != 0 && !unknowns.velocities[image.capture] &&
        !capture.velocity.isZero(0)) {
      gauge.turns = gauge.scales = false;
    }
  }
  for (const PositionPrior& prior : problem.centre_priors) {
    const BundleImage& image = problem.images[prior.index];
    if (counts[prior.index] == 0 && !unknowns.poses[image.capture]) continue;
    note_baseline(image);
    gauge.pin(solved.placement(prior.index).centre);
  }
  for (const PositionPrior& prior : problem.control_points) {
    if (used_points[prior.index]) gauge.pin(state.points[prior.index]);
  }
  for (std::size_t i = 0; i < unknowns.points.size() && !gauge.is_fixed(); ++i) {
    if (used_points[i] && !unknowns.points[i]) gauge.pin(state.points[i]);
  }
  return gauge;
}

/// The member of the gauge that brings the images nearest to where they started.
Similarity fit(const Gauge& gauge, const std::vector<std::size_t>& images,
               const Reprojection& solved, const Reprojection& start) {
  const auto count = static_cast<double>(images.size());
  const auto mean_centre = [&](const Reprojection& placed) -> Vec3d {
    const Vec3d first = placed.placement(images.front()).centre;
    Vec3d sum = Vec3d::Zero();
    for (const std::size_t i : images) sum += placed.placement(i).centre - first;
    return first + sum / count;
  };
  Similarity found{gauge.pivot.value_or(mean_centre(solved)),
                   gauge.pivot.value_or(mean_centre(start))};

  Mat3d centres = Mat3d::Zero();
  Mat3d orientations = Mat3d::Zero();
  double spread_from = 0;
  double spread_to = 0;
  for (const std::size_t i : images) {
    const Vec3d from = solved.placement(i).centre - found.from;
    const Vec3d to = start.placement(i).centre - found.to;
    centres += to * from.transpose();
    orientations += start.placement(i).from_world.transpose() * solved.placement(i).from_world;
    spread_from += from.squaredNorm();
    spread_to += to.squaredNorm();
  }
  Mat3d correlation = kOrientationWeight / count * orientations;
  const double rounding = 1e-24 * count * (found.from.squaredNorm() + found.to.squaredNorm());
  if (std::min(spread_from, spread_to) > rounding) {
    correlation += centres / std::sqrt(spread_from * spread_to);
    if (gauge.scales) found.scale = std::sqrt(spread_to / spread_from);
  }
  if (gauge.turns) {
    const Eigen::JacobiSVD<Mat3d> svd(correlation, Eigen::ComputeFullU | Eigen::ComputeFullV);
    const Vec3d signs(1, 1, (svd.matrixU() * svd.matrixV()).determinant() < 0 ? -1 : 1);
    found.rotation = svd.matrixU() * signs.asDiagonal() * svd.matrixV().transpose();
  }
  return found;
}

/// As `fit`, without the few images that moved far more than the rest.
Similarity fit_to_most(const Gauge& gauge, const Counts& counts, const Reprojection& solved,
                       const Reprojection& start) {
  std::vector<std::size_t> all;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) all.push_back(i);
  }
  std::vector<std::size_t> fitted = all;
  for (int round = 1;; ++round) {
    Similarity found = fit(gauge, fitted, solved, start);
    const auto distance = [&](std::size_t i) {
      return (found * solved.placement(i).centre - start.placement(i).centre).norm();
    };
    std::vector<double> distances(all.size());
    std::ranges::transform(all, distances.begin(), distance);
    const auto median = distances.begin() + std::ssize(all) / 2;
    std::ranges::nth_element(distances, median);
    std::vector<std::size_t> near = all;
    std::erase_if(near, [&](std::size_t i) { return distance(i) > kStrayFactor * *median; });
    if (near == fitted || round == kMostFits) return found;
    fitted = std::move(near);
  }
}

}  // namespace

void return_to_frame(const Device& device, const SolverTask& task, const Counts& counts,
                     BundleState& state) {
  const BundleProblem& problem = task.problem;
  const Unknowns& unknowns = task.unknowns;
  restore_fixed(device, task, state);
  const Flags used_points = points_in_use(device, problem);
  const Reprojection solved(problem.images, state);
  const Gauge gauge = find_gauge(task, counts, used_points, state, solved);
  if (gauge.is_fixed()) return;
  const Similarity back =
      fit_to_most(gauge, counts, solved, Reprojection(problem.images, problem.start));

  for (std::size_t i = 0; i < state.sensors_from_rigs.size(); ++i) {
    if (unknowns.sensors[i]) state.sensors_from_rigs[i].translation *= back.scale;
  }
  for (std::size_t i = 0; i < state.captures.size(); ++i) {
    Capture& capture = state.captures[i];
    if (unknowns.velocities[i]) capture.velocity = back.scale * (back.rotation * capture.velocity);
    if (!unknowns.poses[i]) continue;
    const Placement<double> rig = to_placement(capture.rig_from_world);
    capture.rig_from_world =
        to_pose({rig.from_world * back.rotation.transpose(), back * rig.centre});
  }
  for_each_index(device, state.points, [&](std::size_t i) {
    if (used_points[i] && is_free(unknowns.points, i)) state.points[i] = back * state.points[i];
  });
}

}  // namespace epiloom::adjusting
