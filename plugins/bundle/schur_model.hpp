#pragma once

#include "reduced_system.hpp"

namespace epiloom::bundle {

template <class Jacobians>
class SchurModel final : public LinearModel {
 public:
  static constexpr int N = Jacobians::kSlots;
  static constexpr bool kStoresJacobians = !std::is_same_v<Jacobians, RadialJacobians>;

  SchurModel(const Stream& stream, const SolverTask& task, const LinearOptions& options)
      : stream_(stream),
        task_(task),
        system_(stream, structure_, layout_, options, scratch_.view(), progress_) {
    present_.upload_cameras(stream, problem_.start);
  }

  double evaluate() override {
    const Progress now = evaluate(present_, nullptr);
    return now.cost + now.prior_cost;
  }

  Trial try_step(double damping) override {
    if constexpr (kStoresJacobians) {
      launch_items(stream_, structure_.observation_count,
                   StoreJacobians<N>{structure_.sightings, structure_.images, structure_.pixels,
                                     scales_, images_, cameras_, present_.exact, present_.points,
                                     layout_.has_velocities, stored_});
    }
    launch_teams(stream_, structure_.tracks.tasks(),
                 EliminatePoints<Jacobians>{point_data(), present_.points, residuals_, origin_,
                                            damping, progress_},
                 scratch_.view());
    const double camera_gain = system_.solve(point_data(), present_, residuals_, damping);
    const int items = std::max({present_.captures.size(), present_.sensors.size(),
                                present_.lenses.size(), layout_.group_count()});
    launch_items(
        stream_, items,
        MoveCameras<N>{present_.side(), trial_.side(), present_.captures.size(),
                       present_.sensors.size(), present_.lenses.size(), layout_.group_count(),
                       capture_groups_, sensor_groups_, cameras_, layout_.has_velocities,
                       system_.group_steps(), system_.group_damping(), progress_},
        scratch_.view());
    const Progress now = evaluate(trial_, system_.image_steps());
    return {now.cost + now.prior_cost, now.point_gain + camera_gain + now.camera_slack, now.steps};
  }

  void accept() override { std::swap(present_, trial_); }
  BundleState state() const override { return present_.download(stream_, task_, structure_); }

 private:
  PointData<Jacobians> point_data() const {
    Jacobians jacobians;
    if constexpr (kStoresJacobians) {
      jacobians = {stored_};
    } else {
      jacobians = {present_.radial, scales_};
    }
    return {structure_.tracks, jacobians, structure_.images, roles_,
            controls_,         frames_,   point_blocks_};
  }

  /// With `image_steps`, the estimate's points are first set to the present ones, moved.
  Progress evaluate(const Estimate& estimate, const Vector<N>* image_steps) const {
    launch_items(stream_, structure_.image_count,
                 PlaceImages{estimate.side(), images_, system_.image_links(), centre_priors_,
                             origin_, estimate.exact, estimate.radial, estimate.priors,
                             estimate.pose_maps, progress_},
                 scratch_.view());
    launch_teams(stream_, structure_.tracks.tasks(),
                 MoveAndEvaluate<Jacobians>{point_data(), image_steps, present_.points,
                                            estimate.points, estimate.exact, structure_.pixels,
                                            structure_.weights, structure_.huber_widths, task_.loss,
                                            residuals_, scales_, progress_},
                 scratch_.view());
    return progress_.download(stream_).front();
  }

  bool is_weighted() const {
    return task_.loss.kind != Loss::Kind::squares || !problem_.weights.empty() ||
           !problem_.huber_widths.empty();
  }

  const Stream& stream_;
  const SolverTask& task_;
  const BundleProblem& problem_ = task_.problem;
  SumScratch scratch_{stream_};
  List<Progress> progress_{stream_, std::vector<Progress>(1)};
  Structure structure_{stream_, task_, scratch_};
  Layout layout_{task_, N};
  ReducedSystem<Jacobians> system_;
  Vec3d origin_ = local_origin(problem_.start);
  Estimate present_{stream_, problem_, layout_};
  List<int> roles_ = upload_points(stream_, task_, structure_, present_);
  Estimate trial_{stream_, problem_, layout_};

  List<BundleImage> images_{stream_, problem_.images};
  List<CameraSlots> cameras_{stream_, layout_.cameras};
  List<int> capture_groups_{stream_, layout_.capture_groups};
  List<int> sensor_groups_{stream_, layout_.sensor_groups};
  List<PositionPrior> centre_priors_{stream_, problem_.centre_priors};
  List<PositionPrior> controls_{stream_, problem_.control_points};

  List<PointFrame> frames_{stream_, structure_.tracks.count};
  List<PointBlock> point_blocks_{stream_, structure_.tracks.count};
  List<Pixel> residuals_{stream_, structure_.observation_count};
  List<float> scales_{stream_, is_weighted() ? structure_.observation_count : 0};
  List<Jacobian<N>> stored_{stream_, kStoresJacobians ? structure_.observation_count : 0};
};

template <class Jacobians>
std::unique_ptr<LinearModel> make_schur_model(const Stream& stream, const SolverTask& task,
                                              const LinearOptions& options) {
  return std::make_unique<SchurModel<Jacobians>>(stream, task, options);
}

}  // namespace epiloom::bundle
