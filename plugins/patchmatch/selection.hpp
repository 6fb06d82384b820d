#pragma once

#include "matcher.hpp"

namespace epiloom::patchmatch {

/// The probability that each source sees each pixel, from its cost there and its own depth.
struct RateSources {
  Problem problem;
  VisibilityOdds odds;
  ImageView<const Estimate> estimates;
  ImageView<std::uint8_t> selection;

  EPILOOM_HD void operator()(int x, int y) const {
    const Estimate estimate = load(estimates(x, y));
    const Matcher matcher(problem, x, y, problem.affinity(x, y));
    for (int source = 0; source < problem.photos.width; ++source) {
      const float gap_px =
          load(problem.depths[source]).gap(pixel_centre(x, y), estimate.plane.inverse_depth).px;
      const bool may_see = estimate.basis != Basis::nothing && gap_px > -2 * problem.match.gap_px;
      const float for_seeing =
          may_see ? odds(matcher.in_source(source, estimate.plane).photometric) : 0;
      selection(x, y, source) =
          static_cast<std::uint8_t>(rintf(255 * for_seeing / (1 + for_seeing)));
    }
  }
};

}  // namespace epiloom::patchmatch
