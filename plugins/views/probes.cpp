#include "probes.hpp"

#include "epiloom/random.hpp"

namespace epiloom::views {
namespace {

constexpr std::size_t kMaxCloudPoints = 50'000;
constexpr std::size_t kMinProjectedPoints = 8;
constexpr int kCellsPerSide = 20;
constexpr int kSpreadPoints = 256;

std::vector<Vec3d> centres_of(const Model& model) {
  std::vector<Vec3d> centres;
  centres.reserve(model.views.size());
  for (const View& view : model.views) centres.push_back(view.centre());
  return centres;
}

}  // namespace

double percentile(std::vector<double>& values, double fraction) {
  const auto nth = values.begin() + std::lround(fraction * double(values.size() - 1));
  std::ranges::nth_element(values, nth);
  return *nth;
}

DepthRange range_around(std::vector<double>& depths) {
  return {0.75 * percentile(depths, 0.01), 1.25 * percentile(depths, 0.99)};
}

std::optional<Vec3d> Prober::Frustum::locate(const Vec3d& point) const {
  const Vec3d shown = image_from_offset * (point - centre);
  if (!(shown.minCoeff() > 0 && shown.x() < shown.z() && shown.y() < shown.z())) return {};
  return Vec3d(shown.x() / shown.z(), shown.y() / shown.z(), shown.z());
}

Prober::Prober(const Model& model, const SourceRules& rules, const std::vector<Evidence>& evidence)
    : model_(model), rules_(rules), neighbours_(centres_of(model)) {
  std::vector<double> nears;
  std::vector<double> fars;
  for (int index = 0; index < model.view_count(); ++index) {
    const View& view = model.views[index];
    const Pinhole<double> unit = model.camera_of(index).pinhole(1, 1);
    const Mat3d rotation = view.camera_from_world.rotation.toRotationMatrix();
    frusta_.push_back({unit.matrix() * rotation, view.centre(), rotation.row(2),
                       1 / std::min(unit.fx_px, unit.fy_px)});
    if (evidence[index] != Evidence::tracks) continue;
    nears.push_back(view.depth_range.near);
    fars.push_back(view.depth_range.far);
  }
  if (!nears.empty()) typical_range_ = {percentile(nears, 0.5), percentile(fars, 0.5)};
  const std::size_t stride = 1 + model.points.size() / kMaxCloudPoints;
  for (std::size_t i = 0; i < model.points.size(); i += stride) {
    cloud_.push_back(model.points[i].position);
  }
}

Probes Prober::probe(int view) const {
  const View& described = model_.views[view];
  std::vector<int> others = neighbours_.around(frusta_[view].centre);
  for (const int source : described.sources) {
    if (std::ranges::count(others, source) == 0) others.push_back(source);
  }
  // Rounding alone sets apart the views of one photo.
  std::erase_if(others, [&](int other) {
    return (frusta_[other].centre - frusta_[view].centre).norm() <=
           1e-11 * frusta_[view].centre.norm();
  });

  Probes probes = project_cloud(view);
  if (probes.points.size() < kMinProjectedPoints) {
    std::optional<DepthRange> range = typical_range_;
    if (!range) range = range_from_convergence(view, others);
    if (!range) range = range_from_spacing(view, others);
    probes = spread_over(view, rules_.range_for(described, *range));
  }
  for (SparsePoint& point : probes.points) {
    for (const int other : others) {
      if (frusta_[other].locate(point.position)) point.track.push_back({other, 0});
    }
  }
  return probes;
}

/// Keeps the nearest point in each cell of the image, as the others may be hidden.
Probes Prober::project_cloud(int view) const {
  std::vector<std::pair<double, const Vec3d*>> nearest(square(kCellsPerSide), {INFINITY, nullptr});
  for (const Vec3d& point : cloud_) {
    const std::optional<Vec3d> place = frusta_[view].locate(point);
    if (!place) continue;
    const auto cell = [&](int axis) {
      return std::min(static_cast<int>((*place)[axis] * kCellsPerSide), kCellsPerSide - 1);
    };
    auto& held = nearest[cell(1) * kCellsPerSide + cell(0)];
    held = std::min(held, {place->z(), &point});
  }
  Probes probes{Evidence::projected_points};
  std::vector<double> depths;
  for (const auto& [depth, point] : nearest) {
    if (point == nullptr) continue;
    depths.push_back(depth);
    probes.points.push_back({.position = *point});
  }
  if (!depths.empty()) {
    probes.depth_range = rules_.range_for(model_.views[view], range_around(depths));
  }
  return probes;
}

/// As many in each octave of depth, so that the sources get baselines for all of them.
Probes Prober::spread_over(int view, const DepthRange& range) const {
  Probes probes{Evidence::poses, range};
  const Frustum& frustum = frusta_[view];
  const Mat3d offset_from_image = frustum.image_from_offset.inverse();
  for (int i = 0; i < kSpreadPoints; ++i) {
    Random random(i);
    const Vec3d place{double{random.uniform()}, double{random.uniform()}, 1};
    const double depth = range.near * std::pow(range.far / range.near, (i + 0.5) / kSpreadPoints);
    probes.points.push_back({.position = frustum.centre + depth * (offset_from_image * place)});
  }
  return probes;
}

/// Around where the axes of the other views pass the view's own, if most of them do.
std::optional<DepthRange> Prober::range_from_convergence(int view,
                                                         const std::vector<int>& others) const {
  const Frustum& own = frusta_[view];
  std::vector<double> depths;
  std::size_t turned = 0;
  for (const int index : others) {
    const Frustum& other = frusta_[index];
    const double cosine = own.axis.dot(other.axis);
    if (cosine > std::cos(radians(10)) || cosine < std::cos(radians(70))) continue;
    ++turned;
    const Vec3d baseline = other.centre - own.centre;
    const double depth = baseline.dot(own.axis - cosine * other.axis) / (1 - square(cosine));
    const std::optional<Vec3d> place = other.locate(own.centre + depth * own.axis);
    if (place && place->z() > depth / 3 && place->z() < 3 * depth) depths.push_back(depth);
  }
  // A few stray views in a flight are no sign of an object that is circled.
  if (3 * depths.size() <= 2 * turned || 20 * depths.size() < others.size()) return std::nullopt;
  const double depth = percentile(depths, 0.5);
  return DepthRange{depth / 2, 2.5 * depth};
}

/// Photos are taken so that they overlap, which gives the near end. The scene may be deeper than
/// the path is long.
DepthRange Prober::range_from_spacing(int view, const std::vector<int>& others) const {
  const Frustum& own = frusta_[view];
  std::vector<double> distances;
  for (const double max_angle_rad : {radians(45), radians(180)}) {
    for (const int other : others) {
      if (angle_between_rad(own.axis, frusta_[other].axis) > max_angle_rad) continue;
      distances.push_back((frusta_[other].centre - own.centre).norm());
    }
    if (!distances.empty()) break;
  }
  if (distances.empty()) return {1, 2};  // Nothing to match it against, at any depth.
  std::ranges::sort(distances);
  const double near =
      distances[std::min<std::size_t>(2, distances.size() - 1)] / own.width_per_depth;
  return {near, clamp(4 * distances.back(), 32 * near, 128 * near)};
}

}  // namespace epiloom::views
