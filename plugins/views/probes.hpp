#pragma once

#include "neighbours.hpp"
#include "sources.hpp"

namespace epiloom::views {

/// Reorders `values`, which must not be empty.
double percentile(std::vector<double>& values, double fraction);
/// Around nearly all of some points' depths, with a margin.
DepthRange range_around(std::vector<double>& depths);

/// Stand-ins for the sparse points of a view that has none.
struct Probes {
  Evidence evidence;
  DepthRange depth_range;
  std::vector<SparsePoint> points;  ///< A track lists the views that have the point in frame.
};

class Prober {
 public:
  /// The views whose `evidence` is their tracks must have their depth ranges.
  Prober(const Model& model, const SourceRules& rules, const std::vector<Evidence>& evidence);

  /// The model's points that the view has in frame, or else points spread over its likely depths.
  Probes probe(int view) const;

 private:
  struct Frustum {
    Mat3d image_from_offset;  ///< Takes an offset from the centre. The image is a unit square.
    Vec3d centre;
    Vec3d axis;
    double width_per_depth;  ///< Of the longer side.

    /// The place in the image, and the depth; none if out of frame.
    std::optional<Vec3d> locate(const Vec3d& point) const;
  };

  Probes project_cloud(int view) const;
  Probes spread_over(int view, const DepthRange& range) const;
  std::optional<DepthRange> range_from_convergence(int view, const std::vector<int>& others) const;
  DepthRange range_from_spacing(int view, const std::vector<int>& others) const;

  const Model& model_;
  SourceRules rules_;
  std::vector<Frustum> frusta_;
  Neighbours neighbours_;
  std::vector<Vec3d> cloud_;                 ///< A sample of the model's points.
  std::optional<DepthRange> typical_range_;  ///< Of the views that have tracks.
};

}  // namespace epiloom::views
