#include "scales.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "epiloom/error.hpp"

namespace epiloom::icp {
namespace {

constexpr int kSampled = 256;
/// How many times the working radius the grid reaches.
constexpr double kGridReach = 32;

struct Ball {
  Vec3f centre;
  double radius;
};

/// From medians, so that stray points do not count.
Ball ball_around(std::vector<Vec3f> points, const char* cloud) {
  std::erase_if(points, [](const Vec3f& point) { return !point.allFinite(); });
  if (points.empty()) throw InputError(fmt::format("the {} has no finite point", cloud));
  const auto quantile = [&](double share, const auto& value_of) {
    const auto at = points.begin() + std::ptrdiff_t(share * double(points.size() - 1));
    std::ranges::nth_element(points, at, {}, value_of);
    return value_of(*at);
  };
  Vec3f centre;
  for (int axis = 0; axis < 3; ++axis)
    centre[axis] = quantile(0.5, [&](const Vec3f& point) { return point[axis]; });
  std::erase(points, centre);  // Scanners mark missing returns by one point.
  if (points.empty()) return {centre, 0};
  return {centre, std::sqrt(quantile(
                      0.9, [&](const Vec3f& point) { return (point - centre).squaredNorm(); }))};
}

RawClouds::Cloud raw(const PointCloud& cloud) {
  return {cloud.points.view().data, cloud.normals.view().data,
          static_cast<int>(cloud.points.shape().count())};
}

}  // namespace

WorkingFrame find_working_frame(const Stream& stream, const PointCloud& source,
                                const PointCloud& target, const Rigid3d& initial) {
  RawClouds clouds{raw(source), raw(target)};
  const List<Vec3f> sampled(stream, 2 * kSampled);
  launch_items(stream, sampled.size(), SamplePoints{clouds, sampled, kSampled});
  const std::vector<Vec3f> sample = sampled.download(stream);
  const Ball of_source = ball_around({sample.begin(), sample.begin() + kSampled}, "source");
  const Ball of_target = ball_around({sample.begin() + kSampled, sample.end()}, "target");
  const Vec3d centre = of_source.radius < of_target.radius
                           ? initial * (source.origin + of_source.centre.cast<double>())
                           : target.origin + of_target.centre.cast<double>();
  clouds.source.centre = (initial.inverse() * centre - source.origin).cast<float>();
  clouds.target.centre = (centre - target.origin).cast<float>();
  return {clouds, min(of_source.radius, of_target.radius)};
}

double cell_size_for(double radius, std::optional<double> voxel_size) {
  const double least = std::ldexp(kGridReach * radius, 1 - kGridBits);
  if (!voxel_size || *voxel_size == 0) return least;
  constexpr double kLeastReach = 2;
  if (*voxel_size < least * kLeastReach / kGridReach) {
    throw InputError(
        fmt::format("voxel_size {} is too small for these clouds; use {:.2g} or more, or 0",
                    *voxel_size, 1.1 * least * kLeastReach / kGridReach));
  }
  return std::ldexp(*voxel_size, -clamp(std::ilogb(*voxel_size / least), 0, kGridBits));
}

Resolution choose_resolution(const VoxelOrder& order, double cell_size,
                             std::optional<double> voxel_size) {
  constexpr double kShareKept = 0.3;
  constexpr double kFewPoints = 3000;
  constexpr double kManyPoints = 200'000;
  const auto side = [&](double level) { return cell_size * std::exp2(level - 1); };
  /// The level, with a fraction, on which a cloud is down to that many voxels.
  const auto level_with = [](const VoxelCounts& counts, double voxels) {
    int level = 1;
    while (level + 1 < kVoxelLevels && counts[level + 1] > voxels) ++level;
    if (counts[level] <= voxels || level + 1 == kVoxelLevels) return static_cast<double>(level);
    return level +
           std::log(counts[level] / voxels) / std::log(1.0 * counts[level] / counts[level + 1]);
  };
  const VoxelCounts& source = order.source_counts();
  const VoxelCounts& target = order.target_counts();
  const double halved = level_with(target, max(target[1] / 2.0, 1.0));

  int level = 0;
  if (voxel_size) {
    level = *voxel_size == 0 ? 0 : std::ilogb(*voxel_size / cell_size) + 1;
  } else if (target[1] > kFewPoints) {
    const double wanted =
        level_with(target, clamp(target[1] * kShareKept, kFewPoints, kManyPoints));
    const double source_allows = level_with(source, min(source[1] / 2.0, kFewPoints));
    level = static_cast<int>(std::lround(min(wanted, source_allows)));
  }
  return {level, level == 0 ? 0 : side(level), side(max<double>(level, halved))};
}

}  // namespace epiloom::icp
