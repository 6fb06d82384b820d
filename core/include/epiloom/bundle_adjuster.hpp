#pragma once

#include "epiloom/bundle_collection.hpp"
#include "epiloom/bundle_solver.hpp"
#include "epiloom/options.hpp"
#include "epiloom/stage.hpp"

namespace epiloom {

/// A parameter is free if both these options and the problem's freedom allow it.
struct AdjustOptions {
  bool refine_focal_length = true;
  bool refine_principal_point = false;
  bool refine_extra_params = true;
  bool refine_rig_from_world = true;
  bool refine_sensor_from_rig = true;
  bool refine_points3D = true;
  bool refine_velocity = false;
  int max_num_iterations = 100;
  double function_tolerance = 1e-6;
  Loss::Kind loss = Loss::Kind::squares;
  double loss_width = 1;
  std::optional<double> max_reproj_error;
  std::optional<double> min_triangulation_angle;

  static auto fields() {
    using O = AdjustOptions;
    return std::tuple{
        Field{"refine_focal_length", &O::refine_focal_length, "Refine the focal lengths."},
        Field{"refine_principal_point", &O::refine_principal_point, "Refine the principal points."},
        Field{"refine_extra_params", &O::refine_extra_params, "Refine the distortion."},
        Field{"refine_rig_from_world", &O::refine_rig_from_world,
              "Refine the poses of the captures."},
        Field{"refine_sensor_from_rig", &O::refine_sensor_from_rig,
              "Refine the poses of sensors in their rigs."},
        Field{"refine_points3D", &O::refine_points3D, "Refine the points."},
        Field{"refine_velocity", &O::refine_velocity,
              "Refine the velocities of captures with a rolling shutter."},
        Field{"max_num_iterations", &O::max_num_iterations, 0, 100'000,
              "The most steps to try, rejected ones included."},
        Field{"function_tolerance", &O::function_tolerance, 0, 1,
              "Stop when a step gains less than this share of the cost."},
        Field{"loss", &O::loss, {"squares", "huber", "cauchy"}, "What a residual costs."},
        Field{"loss_width", &O::loss_width, 1e-6, 1e6,
              "Where Huber and Cauchy depart from squares, in pixels at weight 1."},
        Field{"max_reproj_error", &O::max_reproj_error, 0, 1e6,
              "Remove observations that end further off, in pixels, and adjust again."},
        Field{"min_triangulation_angle", &O::min_triangulation_angle, 0, 90,
              "Remove points whose rays span less, in degrees, and adjust again."}};
  }
};

/// Unweighted, of the observations that took part.
struct ResidualSummary {
  std::size_t observations = 0;
  double rms_px = 0;
  double max_px = 0;
};

struct PointError {
  int point = 0;
  Vec3d error;  ///< Computed less surveyed.
};

/// How far the images are from where they started; lengths are in the problem's unit.
struct Movement {
  double mean_distance = 0;
  double max_distance = 0;
  double max_angle_deg = 0;
};

/// Its lists of indices ascend.
struct Adjustment {
  BundleState state;  ///< What was not refined has the bits that it came with.
  StopReason reason = StopReason::converged;
  std::vector<Iteration> iterations;  ///< The first is the start.
  double final_cost = 0;              ///< Of `state`, evaluated apart from the solver.
  ResidualSummary residuals;
  std::vector<ResidualSummary> residuals_by_image;
  Movement movement;

  std::vector<int> unconstrained_images;   ///< Too few observations: they took no part.
  std::vector<int> unconstrained_cameras;  ///< Too few observations: they were held fixed.
  std::vector<PointError> control_errors;  ///< Of the soft control points.
  std::vector<PointError> check_errors;    ///< Of the check points that two images see.

  std::vector<std::uint32_t> removed_observations;  ///< By the filter; with those of its points.
  std::vector<std::uint32_t> removed_points;        ///< They keep their place in `state`.
};

std::string_view to_string(StopReason reason);

/// Refines cameras, poses and points. An implementation is only the solver: checks, the frame of
/// the result, check points, the filter and the report are the same for all.
class BundleAdjuster : public Stage {
 public:
  static Interface interface() {
    return {"bundle", {Port::of<Bundle>("bundle")}, {Port::of<Bundle>("bundle")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const final;

  /// Runs on data in memory. Throws `InputError`, naming what is wrong with the problem.
  Adjustment run(const Stream& stream, const BundleProblem& problem) const;

 protected:
  explicit BundleAdjuster(const AdjustOptions& options) : options_(options) {}

  /// A point may have one observation or none, and there may be no unknown at all.
  virtual Solution solve(const Stream& stream, const SolverTask& task) const = 0;

 private:
  class Run;

  AdjustOptions options_;
};

}  // namespace epiloom
