#pragma once

#include "point_kernels.hpp"

namespace epiloom::bundle {

/// The values of all parameters on the device, and the images that follow from them.
struct Estimate {
  /// Uninitialised.
  Estimate(const Stream& stream, const BundleProblem& problem, const Layout& layout);

  void upload_cameras(const Stream& stream, const BundleState& state) const;
  /// Parameters that are not free are those of the start, bit for bit.
  BundleState download(const Stream& stream, const SolverTask& task,
                       const Structure& structure) const;
  CameraSide side() const { return {captures, sensors, lenses}; }

  List<CaptureState> captures;
  List<Placement<double>> sensors;
  List<LensState> lenses;
  List<Vec3d> points;  ///< In the solver's order.

  List<ExactImage> exact;
  List<RadialImage> radial;
  List<PriorTerm> priors;
  List<PoseMap> pose_maps;
};

/// Uploads the start's points, and returns each one's `PointRole`; none if all are free.
List<int> upload_points(const Stream& stream, const SolverTask& task, const Structure& structure,
                        const Estimate& estimate);

/// The mean of the captures' centres.
Vec3d local_origin(const BundleState& state);

}  // namespace epiloom::bundle
