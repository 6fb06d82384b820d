#include <bit>

#include "epiloom/bundle_adjuster.hpp"
#include "steps.hpp"

namespace epiloom::adjusting {
namespace {

constexpr std::uint32_t kObservationsForPose = 3;  // Two equations each, for six unknowns.

std::uint16_t free_parameters(CameraModel model, const BundleFreedom::Intrinsics& allowed,
                              const AdjustOptions& options) {
  if (model == CameraModel::equirectangular) return 0;
  const auto bits = [](bool set, int first, int end) {
    return set ? (1U << end) - (1U << first) : 0;
  };
  const int focals = focal_count(model);
  return bits(allowed.focal_length && options.refine_focal_length, 0, focals) |
         bits(allowed.principal_point && options.refine_principal_point, focals, focals + 2) |
         bits(allowed.distortion && options.refine_extra_params, focals + 2,
              info(model).parameter_count);
}

Flags allowed(const Flags& freedom, std::size_t size, bool refine) {
  return refine && !freedom.empty() ? freedom : Flags(size, refine);
}

/// Holds the free poses that have too few observations, and makes their images idle.
void hold_unconstrained(const BundleProblem& problem, int BundleImage::*pose, const Counts& counts,
                        Flags& free, Flags& idle_images) {
  Counts seen(free.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (const int index = problem.images[i].*pose; index >= 0) seen[index] += counts[i];
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const int index = problem.images[i].*pose;
    if (index >= 0 && free[index] && seen[index] < kObservationsForPose) idle_images[i] = 1;
  }
  for (std::size_t i = 0; i < free.size(); ++i)
    free[i] = free[i] && seen[i] >= kObservationsForPose;
}

}  // namespace

Selection select_unknowns(const BundleProblem& problem, const AdjustOptions& options,
                          const Counts& counts) {
  const BundleState& state = problem.start;
  const BundleFreedom& freedom = problem.freedom;
  Selection selection{
      {.sensors =
           allowed(freedom.sensors, state.sensors_from_rigs.size(), options.refine_sensor_from_rig),
       .poses = allowed(freedom.poses, state.captures.size(), options.refine_rig_from_world),
       .velocities = Flags(state.captures.size()),
       .points = options.refine_points3D ? freedom.points : Flags(state.points.size())},
      Flags(counts.size())};
  Unknowns& unknowns = selection.unknowns;
  hold_unconstrained(problem, &BundleImage::capture, counts, unknowns.poses, selection.idle_images);
  hold_unconstrained(problem, &BundleImage::sensor, counts, unknowns.sensors,
                     selection.idle_images);

  std::vector<std::int64_t> equations(state.cameras.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const BundleImage& image = problem.images[i];
    equations[image.camera] += 2 * std::int64_t{counts[i]};
    if (options.refine_velocity && image.readout_s != 0 && counts[i] > 0) {
      unknowns.velocities[image.capture] = is_free(freedom.velocities, image.capture);
    }
  }
  for (std::size_t i = 0; i < state.cameras.size(); ++i) {
    const std::uint16_t bits = free_parameters(
        state.cameras[i].model,
        freedom.cameras.empty() ? BundleFreedom::Intrinsics() : freedom.cameras[i], options);
    const bool is_constrained = equations[i] >= std::popcount(bits);
    unknowns.intrinsics.push_back(is_constrained ? bits : 0);
    if (!is_constrained) selection.unconstrained_cameras.push_back(static_cast<int>(i));
  }
  return selection;
}

}  // namespace epiloom::adjusting
