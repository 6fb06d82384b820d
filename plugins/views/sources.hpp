#pragma once

#include "epiloom/model.hpp"

namespace epiloom::views {

struct SourceRules {
  int count;
  double min_angle_rad;  ///< For the 75th percentile of the angles at the points shared.
};

/// Sets each view's sources, overlapping views and depth range from the sparse points.
void choose_sources(const Device& device, const SourceRules& rules, Model& model);

}  // namespace epiloom::views
