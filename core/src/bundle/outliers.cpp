#include <numeric>

#include "epiloom/bundle_adjuster.hpp"
#include "shares.hpp"
#include "steps.hpp"

namespace epiloom::adjusting {
namespace {

template <class T>
std::vector<T> unflagged(const std::vector<T>& list, const Flags& flags) {
  std::vector<T> kept;
  kept.reserve(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!is_flagged(flags, i)) kept.push_back(list[i]);
  }
  return kept;
}

/// The observations of each point.
class Tracks {
 public:
  explicit Tracks(const BundleProblem& problem)
      : starts_(problem.start.points.size() + 1), observations_(problem.observations.size()) {
    for (const Observation& seen : problem.observations) ++starts_[seen.point];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (auto i = static_cast<std::uint32_t>(observations_.size()); i-- > 0;) {
      observations_[--starts_[problem.observations[i].point]] = i;
    }
  }

  std::span<const std::uint32_t> of(std::size_t point) const {
    return std::span(observations_).subspan(starts_[point], starts_[point + 1] - starts_[point]);
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> observations_;
};

bool has_parallax(const std::vector<Vec3d>& rays, double min_angle_rad) {
  for (std::size_t i = 0; i < rays.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (angle_between_rad(rays[i], rays[j]) >= min_angle_rad) return true;
    }
  }
  return false;
}

}  // namespace

BundleProblem without(const BundleProblem& problem, const Flags& observations) {
  return {problem.start,
          problem.freedom,
          problem.images,
          unflagged(problem.observations, observations),
          unflagged(problem.weights, observations),
          unflagged(problem.huber_widths, observations),
          problem.centre_priors,
          problem.control_points,
          problem.check_points};
}

Outliers find_outliers(const Device& device, const BundleProblem& problem, const BundleState& state,
                       const AdjustOptions& options, const Flags& left_out) {
  Flags is_known(state.points.size(), !options.refine_points3D);  // Such a point needs no parallax.
  for (const PositionPrior& prior : problem.control_points) is_known[prior.index] = 1;
  const Reprojection reprojection(problem.images, state);
  const Tracks tracks(problem);
  const double max_error_px = options.max_reproj_error.value_or(INFINITY);
  const double min_angle_rad = radians(options.min_triangulation_angle.value_or(0));

  Outliers outliers{Flags(problem.observations.size()), Flags(state.points.size())};
  for_each_index(device, state.points, [&](std::size_t point) {
    std::vector<Vec3d> rays;
    bool took_part = false;
    for (const std::uint32_t i : tracks.of(point)) {
      if (is_flagged(left_out, i)) continue;
      took_part = true;
      const Observation& seen = problem.observations[i];
      outliers.observations[i] = !(reprojection.residual_px(seen).norm() <= max_error_px);
      if (outliers.observations[i]) continue;
      rays.emplace_back(state.points[point] - reprojection.placement(seen.image).centre);
    }
    if (!took_part || is_known[point] || !is_free(problem.freedom.points, point) ||
        has_parallax(rays, min_angle_rad)) {
      return;
    }
    outliers.points[point] = 1;
    for (const std::uint32_t i : tracks.of(point)) outliers.observations[i] = 1;
  });
  return outliers;
}

}  // namespace epiloom::adjusting
