#include "placement.hpp"

#include <fmt/format.h>

#include <Eigen/Eigenvalues>

#include "epiloom/lens.hpp"

namespace epiloom::geo {
namespace {

constexpr double kStrayFactor = 10;  // Times the median.
constexpr double kMostMisfit = 0.1;  // Of the spread.

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// A missing height counts for the fit, and not for its residual.
Fit attempt_fit(const std::vector<Anchor>& anchors) {
  std::vector<Vec3d> targets(anchors.size());
  std::ranges::transform(anchors, targets.begin(), &Anchor::on_map);
  const Vec3d middle = median_of(targets);
  std::vector<double> residuals;
  for (Vec3d& target : targets) {
    if (std::isnan(target.z())) target.z() = middle.z();
    residuals.push_back((target - middle).norm());
  }
  Fit fit{.spread = median(residuals)};
  fit.misfit = fit.spread;
  for (int pass = 0; pass < 3; ++pass) {
    const double limit = std::max(kStrayFactor * fit.misfit, kMostMisfit * fit.spread);
    const auto count = std::ranges::count_if(residuals, [&](double r) { return r <= limit; });
    if (count < 3) break;
    Eigen::Matrix3Xd from(3, count);
    Eigen::Matrix3Xd to(3, count);
    fit.strays.assign(anchors.size(), true);
    for (int i = 0, column = 0; i < std::ssize(anchors); ++i) {
      if (!(residuals[i] <= limit)) continue;
      fit.strays[i] = false;
      from.col(column) = anchors[i].in_model;
      to.col(column++) = targets[i];
    }
    const Eigen::Matrix4d matrix = Eigen::umeyama(from, to);
    const double scale = matrix.col(0).norm();
    fit.map_from_model = {scale,
                          {Rotation(Mat3d(matrix.topLeftCorner<3, 3>() / scale)).normalized(),
                           matrix.topRightCorner<3, 1>()}};
    for (std::size_t i = 0; i < anchors.size(); ++i) {
      const Vec3d residual = fit.map_from_model * anchors[i].in_model - anchors[i].on_map;
      residuals[i] = std::isnan(residual.z()) ? residual.head<2>().norm() : residual.norm();
    }
    fit.misfit = median(residuals);
    from.colwise() -= Vec3d(from.rowwise().mean());
    const Mat3d scatter = from * from.transpose() / double(count);
    fit.breadth =
        scale *
        std::sqrt(Eigen::SelfAdjointEigenSolver<Mat3d>().computeDirect(scatter).eigenvalues()[1]);
  }
  return fit;
}

}  // namespace

Rigid3d pose_of(const BundleImage& image, const BundleState& state) {
  const Rigid3d& rig = state.captures[image.capture].rig_from_world;
  return image.sensor == BundleImage::kRigOrigin ? rig
                                                 : state.sensors_from_rigs[image.sensor] * rig;
}

std::optional<Vec3d> intersect(std::span<const Observation> sightings,
                               const std::vector<BundleImage>& images, const BundleState& state) {
  const Vec3d origin = pose_of(images[sightings.front().image], state).inverse().translation;
  Mat3d normal = Mat3d::Zero();
  Vec3d right = Vec3d::Zero();
  std::vector<Vec3d> rays;
  for (const Observation& seen : sightings) {
    const BundleImage& image = images[seen.image];
    const auto ray = unproject(state.cameras[image.camera].lens(), {seen.x_px, seen.y_px});
    if (!ray) continue;
    const Rigid3d world_from_camera = pose_of(image, state).inverse();
    const Vec3d along = rays.emplace_back(world_from_camera.rotation * ray->normalized());
    const Mat3d across = Mat3d::Identity() - along * along.transpose();
    normal += across;
    right += across * (world_from_camera.translation - origin);
  }
  const auto differs = [&](const Vec3d& ray) { return ray.cross(rays[0]).norm() > radians(0.5); };
  if (std::ranges::none_of(rays, differs)) return std::nullopt;
  return origin + normal.inverse() * right;
}

void Similarity::apply_to(BundleState& state) const {
  for (Vec3d& point : state.points) point = *this * point;
  for (Rigid3d& sensor : state.sensors_from_rigs) sensor.translation *= scale;
  for (Capture& capture : state.captures) {
    capture.rig_from_world.translation *= scale;
    capture.rig_from_world = capture.rig_from_world * motion.inverse();
    capture.velocity = motion.rotation * (scale * capture.velocity);
  }
}

Fit fit_anchors(const std::vector<Anchor>& anchors, const Vec3d& down) {
  if (anchors.size() < 3) return {.fault = "it takes three positions"};
  Fit fit = attempt_fit(anchors);
  if (!(fit.map_from_model.scale > 0 && fit.breadth > 0.01 * fit.spread)) {
    return {.fault = "the positions lie on one line"};
  }
  std::vector<Anchor> swapped = anchors;
  for (Anchor& anchor : swapped) std::swap(anchor.on_map.x(), anchor.on_map.y());
  // A mirrored plane fits as well as the right one, but from below.
  const bool is_upside_down = (fit.map_from_model.motion.rotation * down).z() > 0.5;
  const double swapped_misfit = attempt_fit(swapped).misfit;
  const bool misfits = fit.misfit > kMostMisfit * fit.spread;
  if (misfits || (is_upside_down && swapped_misfit < 2 * fit.misfit + 1e-3 * fit.spread)) {
    fit.contradicts = true;
    fit.fault = fmt::format(
        "{}; are x and y swapped (east or longitude comes first), or is the coordinate system "
        "wrong?",
        misfits ? fmt::format("the positions miss the model's shape by {:.0f}% of their spread",
                              100 * fit.misfit / fit.spread)
                : "the positions turn the model upside down");
  } else if (fit.breadth < 2 * fit.misfit) {
    fit.fault = "the positions lie on one line, within their errors";
  }
  return fit;
}

Vec3d median_of(const std::vector<Vec3d>& vectors) {
  Vec3d middle;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> values;
    for (const Vec3d& vector : vectors) {
      if (!std::isnan(vector[axis])) values.push_back(vector[axis]);
    }
    middle[axis] = median(std::move(values));
  }
  return middle;
}

}  // namespace epiloom::geo
