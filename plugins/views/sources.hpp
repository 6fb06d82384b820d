#pragma once

#include "pinhole_model.hpp"

namespace epiloom::views {

struct SourceRules {
  int count;
  double min_angle_rad;  ///< For the 75th percentile of the angles at the points shared.
  std::optional<double> depth_min, depth_max;

  /// Each end is the one given here, or else the one that the view came with, or else `found`'s.
  DepthRange range_for(const View& view, DepthRange found) const;
};

/// What a view's sources were chosen by.
enum class Evidence : std::uint8_t { tracks, projected_points, poses };

/// Sets each view's overlapping views, and the sources and depth range that it does not come with.
std::vector<Evidence> choose_sources(const Device& device, const SourceRules& rules,
                                     const std::vector<Origin>& origins, Model& model);

}  // namespace epiloom::views
