#pragma once

#include "sources.hpp"

// From the last estimates of either stage to its maps.

namespace epiloom::patchmatch {

/// What a source must do to confirm a pixel, and how many must.
struct FilterRules {
  int min_sources = 2;
  float max_reprojection_error_px = 2;  ///< There and back; infinite to ignore the sources' depth.
  float max_triangulation_cosine = 1;
  float doubtful_trust = 0;  ///< With less it needs twice as many, since a few may agree by chance.
  float min_parallax_px = 0;
  int min_selection = 0;  ///< As in `SourceUse`; above 0, the surface needs its `selection`.
  float merge_px = 0;     ///< The sources' depths within about this are averaged in.
};

/// Asks a view's sources about its pixels.
struct Witnesses {
  FilterRules rules;
  Pinhole<float> camera;
  ImageView<const Estimate> estimates;
  ImageView<const std::uint8_t> selection;
  ImageView<const SourceDepth> depths;

  /// Calls `visit(index, source, gap)` for each source that confirms the pixel; true if enough do.
  template <class Visit>
  EPILOOM_HD bool ask(int x, int y, Visit visit) const {
    const Estimate estimate = load(estimates(x, y));
    if (estimate.basis == Basis::nothing || estimate.basis == Basis::refuted) return false;
    const Vec2f pixel = pixel_centre(x, y);
    const float inverse_depth = estimate.plane.inverse_depth;
    int count = 0;
    for (int i = 0; i < depths.width; ++i) {
      if (rules.min_selection > 0 && selection(x, y, i) < rules.min_selection) continue;
      const SourceDepth source = load(depths[i]);
      const Gap gap = source.gap(pixel, inverse_depth);
      const float parallax_px = source.baseline_px(pixel).norm() * inverse_depth;
      if (gap.reprojection_error_px > rules.max_reprojection_error_px ||
          parallax_px < rules.min_parallax_px ||
          source.triangulation_cosine(camera, pixel, inverse_depth) >
              rules.max_triangulation_cosine)
        continue;
      visit(i, source, gap);
      ++count;
    }
    return count >= min(rules.min_sources * (estimate.trust() < rules.doubtful_trust ? 2 : 1), depths.width);
  }
};

struct Filter {
  Witnesses witnesses;
  ImageView<float> depth, normals;
  ImageView<std::uint8_t> confidence;

  EPILOOM_HD void operator()(int x, int y) const {
    const Estimate estimate = load(witnesses.estimates(x, y));
    const float merge_px = witnesses.rules.merge_px;
    float total = 1;
    float farther = 0;  // As a fraction of the depth.
    const bool keep = witnesses.ask(x, y, [&](int, const SourceDepth& source, const Gap& gap) {
      if (merge_px == 0) return;
      const float weight = inlier_weight(gap.px / merge_px);
      total += weight;
      farther += weight * gap.relative *
                 clamp(source.distance_ratio(pixel_centre(x, y), estimate.plane), 0.F, 3.F);
    });
    const Vec3f ray = witnesses.camera.ray_through_centre(x, y);
    depth(x, y) =
        keep ? (1 + clamp(farther / total, -0.1F, 0.1F)) / estimate.plane.inverse_depth : 0;
    store_vector(normals, x, y,
                 keep ? estimate.plane.normal(ray, witnesses.camera) : Vec3f::Zero());
    confidence(x, y) = keep ? max<std::uint8_t>(estimate.trust.code, 1) : 0;
  }
};

struct ListWitnesses {
  Witnesses witnesses;
  ImageView<std::uint8_t> consistent;

  EPILOOM_HD void operator()(int x, int y) const {
    const auto clear = [&] {
      for (int i = 0; i < witnesses.depths.width; ++i) consistent(x, y, i) = 0;
    };
    clear();
    if (!witnesses.ask(x, y,
                       [&](int i, const SourceDepth&, const Gap&) { consistent(x, y, i) = 1; }))
      clear();
  }
};

/// How a stage's maps come from its last pass.
struct Finish {
  std::shared_ptr<const Model> model;
  std::vector<Pending<Pyramid>> pyramids;
  Round last;
  Round confirming;  ///< What the sources' depth is taken from.
  FilterRules rules;
  std::function<Image<std::uint8_t>(Task&, const Finish&, const Reference&)> selection;
};

DepthMaps plan_maps(Planner& planner, Finish finish);

}  // namespace epiloom::patchmatch
