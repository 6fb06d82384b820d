#pragma once

#include <optional>
#include <span>

#include "epiloom/bundle_problem.hpp"

namespace epiloom::geo {

Rigid3d pose_of(const BundleImage& image, const BundleState& state);

/// Where the rays of a point's sightings meet; none unless they span half a degree.
std::optional<Vec3d> intersect(std::span<const Observation> sightings,
                               const std::vector<BundleImage>& images, const BundleState& state);

/// From the model's frame to the map's.
struct Similarity {
  double scale = 1;
  Rigid3d motion;  ///< After the scale.

  Vec3d operator*(const Vec3d& point) const { return motion * Vec3d(scale * point); }
  void apply_to(BundleState& state) const;
};

struct Anchor {
  Vec3d in_model;
  Vec3d on_map;  ///< Its height may be NaN.
};

struct Fit {
  Similarity map_from_model;
  double spread = 0;         ///< The anchors' median distance from their middle, on the map.
  double misfit = 0;         ///< Their median residual.
  double breadth = 0;        ///< Their standard deviation across their main line.
  std::vector<bool> strays;  ///< The anchors that are far worse than the others, and had no say.
  std::string fault;         ///< Why it cannot be trusted; empty if it can.
  bool contradicts =
      false;  ///< The fault is in the anchors' values, not in their number or layout.
};

/// `down` is the mean of the cameras' forward and downward axes, in the model. Anchors without a
/// height are taken to be level with the others.
Fit fit_anchors(const std::vector<Anchor>& anchors, const Vec3d& down);

/// By each axis, of the values that are not NaN; 0 if there is none.
Vec3d median_of(const std::vector<Vec3d>& vectors);

}  // namespace epiloom::geo
