#include "epiloom/registration.hpp"
#include "epiloom/tracker.hpp"
#include "scenes/clouds.hpp"
#include "trial.hpp"

namespace epiloom::contract {
namespace {

constexpr int kFlawSpacing = 7;

template <class T>
void spoil(const Array<T>& array, int first, const T& value) {
  for (int i = first; i < array.width(); i += kFlawSpacing) array.writable()[i] = value;
}

void record_fit(const Alignment& fit, Findings& found) {
  found.record_pose(fit.target_from_source);
  found.record(fit.information);
  found.require_value(fit.fitness >= 0 && fit.fitness <= 1, "the fitness is not from 0 to 1");
  found.require_value(std::isfinite(fit.rms + fit.information.sum()),
                      "the rms or the information is not finite");
}

/// Aᵀ W A beside Aᵀ W b.
using Sums = Eigen::Matrix<double, 6, 7>;

}  // namespace

Findings try_registration(const Stage& stage, const Interface& /*interface*/, const Device& device,
                          Input input) {
  const Rigid3d motion = room_motion();
  const int count = input == Input::tiny ? 1 : input == Input::other ? 5003 : 8000;
  PointCloud source = room_cloud(count, 1, motion.inverse());
  PointCloud target = room_cloud(count + 2, 2, {});
  if (input == Input::other) {
    source.origin = target.origin = {5e5, 4e6, 100};
  } else {
    source.normals = target.normals = {};
  }
  if (input == Input::flawed) {
    spoil<Vec3f>(source.points, 0, Vec3f::Constant(NAN));
    spoil<Vec3f>(target.points, 0, Vec3f::Constant(INFINITY));
  }

  const CloudAlignment fit =
      static_cast<const Registration&>(stage).run(Stream(device), source, target);
  Findings found{.error = distance_between(fit.target_from_source, motion)};
  record_fit(fit, found);
  found.require_value(input != Input::tiny || fit.status != FitStatus::converged,
                      "the fit of a single point is called converged");
  return found;
}

Findings try_tracker(const Stage& stage, const Interface& /*interface*/, const Device& device,
                     Input input) {
  const Shape shape = input == Input::tiny    ? Shape{3, 2}
                      : input == Input::other ? Shape{97, 75}
                                              : Shape{160, 120};
  const DepthCamera camera = room_camera(shape);
  const Stream stream(device);
  const auto tracking = static_cast<const Tracker&>(stage).start(camera, shape);
  Findings found;
  Rigid3d last_known;
  for (int index = 0; index < 6; ++index) {
    const DepthFrame frame =
        Room().render_depth(camera, shape, room_pose(index), {0.002, unsigned(index)}).depth;
    const bool is_blank = input == Input::flawed && index == 2;
    if (is_blank) std::ranges::fill(frame.depth.buffer().bytes(), std::byte{0});

    const TrackedFrame tracked = tracking->track(stream, frame);
    const auto& [pose, is_known] = tracked.pose;
    found.record_pose(pose);
    record_fit(tracked.fit, found);
    found.require_value(!(is_blank && is_known), "a frame without depth is not lost");
    found.require_value(is_known || distance_between(pose, last_known) < 1e-9,
                        "a lost frame does not have the last known pose");
    last_known = pose;
    found.error = max(found.error, is_known ? distance_between(pose, room_pose(index)) : INFINITY);
  }
  return found;
}

Findings try_linear_system(const Stage& stage, const Interface& /*interface*/, const Device& device,
                           Input input) {
  const int count = input == Input::tiny ? 0 : input == Input::other ? 1001 : 20'000;
  const PointCloud target = room_cloud(count, 1, {});
  PlaneMatches matches{room_cloud(count, 1, pose_of(1, {1, 2, 3}, {0.01, 0, 0.02})).points,
                       target.points, target.normals};
  if (input != Input::other) {
    matches.weights = {Stream(), {count}};
    for (int i = 0; i < count; ++i) matches.weights.writable()[i] = float(1 + i % 3);
  }
  if (input == Input::flawed) {
    spoil<Vec3f>(matches.source, 0, Vec3f::Constant(NAN));
    spoil<Vec3f>(matches.normals, 1, Vec3f::Constant(INFINITY));
    spoil(matches.weights, 2, 0.F);
    spoil(matches.weights, 3, -1.F);
  }
  const BasicLoss<float> loss{LossKind::huber, 0.02F};

  Sums expected = Sums::Zero();
  int inliers = 0;
  for (int i = 0; i < count; ++i) {
    if (input == Input::flawed && i % kFlawSpacing < 4) continue;
    const Vec3f& source = matches.source.values()[i];
    const Vec3f& normal = matches.normals.values()[i];
    const float distance = normal.dot(matches.target.values()[i] - source);
    const double weight = (matches.weights.empty() ? 1 : matches.weights.values()[i]) *
                          min(1.F, loss.width / std::abs(distance));
    Eigen::Matrix<float, 7, 1> row;
    row << source.cross(normal), normal, distance;
    expected += weight * (row.head<6>() * row.transpose()).cast<double>();
    ++inliers;
  }

  const LinearSystem system =
      static_cast<const LinearSystemBuilder&>(stage).run(Stream(device), matches, loss);
  Sums sums;
  for (int row = 0; row < 6; ++row) {
    for (int column = 0; column < 6; ++column) sums(row, column) = system.ata(row, column);
    sums(row, 6) = system.atb[row];
  }
  Findings found{.error = max((sums - expected).norm() / expected.norm(),
                              (sums - expected).col(6).norm() / expected.col(6).norm())};
  found.record(sums);
  found.require_value(std::isfinite(sums.sum() + system.squared_residuals), "a sum is not finite");
  found.require_value(system.inliers == inliers, "the inliers are not the usable matches");
  return found;
}

}  // namespace epiloom::contract
