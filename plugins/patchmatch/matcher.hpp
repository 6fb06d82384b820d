#pragma once

#include "patch.hpp"
#include "settings.hpp"

#ifdef __CUDA_ARCH__
#define EPILOOM_KEEP_LOOP _Pragma("unroll 1")  // Its body is too large to repeat.
#else
#define EPILOOM_KEEP_LOOP
#endif

namespace epiloom::patchmatch {

/// What the search of one view at one level reads.
struct Problem {
  ImageView<const Texel> image;
  Pinhole<float> camera;
  Atlas atlas;
  ImageView<const SourcePhoto> photos;
  ImageView<const SourceDepth> depths;  ///< Empty in the first pass.
  float disparity_px;                   ///< For a unit of inverse depth, in a typical source.
  float nearest, farthest;              ///< The hinted range, as inverse depths.
  MatchSettings match;

  /// Its tolerance is small on a plain surface, so that a nearby edge stays out of the patch.
  EPILOOM_HD Affinity affinity(int x, int y) const {
    return {image(x, y),
            min(match.color_sigma + match.sigma_per_contrast * contrast_at(image, x, y),
                match.max_color_sigma)};
  }
  /// Mostly in the hinted range, but anywhere from the horizon to a sixteenth of its near end.
  EPILOOM_HD float random_inverse_depth(Random& random) const {
    const float fraction = random.uniform();
    const float kind = random.uniform();
    if (kind < 0.1F) return max(fraction, 1e-3F) * farthest;
    if (kind < 0.25F) return exp2f(4 * square(fraction)) * nearest;
    return farthest + (nearest - farthest) * fraction;
  }
  /// Mostly within 45 degrees of the ray.
  EPILOOM_HD static Vec3f random_normal(const Vec3f& ray, Random& random) {
    const float spread = random.uniform() < 0.2F ? 3 : 0.55F;
    return ray.normalized() + spread * random_vector(random);
  }
};

struct Score {
  float cost;
  float photometric;  ///< The part of the cost that the sources' depth has no say in.
  float evidence;     ///< The correlation, as far as it stands out from noise; -1 if out of sight.
};

/// Scores planes at one pixel.
class Matcher {
 public:
  EPILOOM_HD Matcher(const Problem& problem, int x, int y, const Affinity& affinity)
      : problem_(problem),
        match_(problem.match),
        pixel_(pixel_centre(x, y)),
        patch_(problem.image, x, y, affinity, match_.spatial_falloff) {
    const float xx = patch_.xx + 0.05F;
    const float yy = patch_.yy + 0.05F;
    const float scale = match_.detrend / (xx * yy - square(patch_.xy));
    inverse_xx_ = yy * scale;
    inverse_xy_ = -patch_.xy * scale;
    inverse_yy_ = xx * scale;
    const Covariances& own = patch_.reference;
    ramp_x_ = inverse_xx_ * own.with_x + inverse_xy_ * own.with_y;
    ramp_y_ = inverse_xy_ * own.with_x + inverse_yy_ * own.with_y;
    variance_ = max(own.variance - ramp_x_ * own.with_x - ramp_y_ * own.with_y, 0.F);
  }

  /// Of the reference patch without its ramp, in grey levels squared.
  EPILOOM_HD float variance() const { return variance_ * square(255.F); }

  /// Infinite if the first two sources already cost more than `bound`.
  EPILOOM_HD Score score(const Plane& plane, ViewSet views, float bound = INFINITY) const {
    Costs costs;
    Costs photometric;
    float evidence = 0;
    float seeing = 0;
    EPILOOM_KEEP_LOOP
    for (int rank = 0; rank < kViewsPerPixel; ++rank) {
      const Score one = in_source(views[rank], plane);
      costs.push(one.cost);
      photometric.push(one.photometric);
      evidence += max(one.evidence, 0.F);
      seeing += one.evidence >= 0 ? 1 : 0;
      if (rank == 1 && min(costs.a, costs.b) > bound) return {INFINITY, INFINITY, 0};
    }
    return {costs.weigh(match_.rank_weights), photometric.weigh(match_.rank_weights),
            evidence / max(seeing, float(min(2, problem_.photos.width)))};
  }

  /// Grows with the share of the sources that see through the point.
  EPILOOM_HD float floating_cost(const Plane& plane) const {
    float through = 0;
    float unhidden = 1;
    for (int source = 0; source < problem_.depths.width; ++source) {
      const float gap = gap_in(source, plane);
      through += clamp(gap - 1, 0.F, 1.F);
      unhidden += gap > -2 ? 1 : 0;
    }
    return match_.floating_cost * through / unhidden;
  }

  EPILOOM_HD ViewSet choose_views(const Plane& plane) const {
    ViewSet views;
    float best[kViewsPerPixel] = {INFINITY, INFINITY, INFINITY, INFINITY};
    for (int source = 0; source < problem_.photos.width; ++source) {
      const Warp warp(load(problem_.photos[source]), pixel_, plane);
      const float angle_rad =
          warp.per_inverse_depth.norm() * plane.inverse_depth / problem_.camera.fx_px;
      float cost = match_.narrow_angle_cost * max(1 - angle_rad / match_.good_angle_rad, 0.F) +
                   match_.stretch_cost * (warp.stretch() - 1);
      if (cost >= best[kViewsPerPixel - 1]) continue;
      cost += in_source(source, plane).cost;
      int rank = kViewsPerPixel;
      EPILOOM_UNROLL
      for (int i = 0; i < kViewsPerPixel; ++i) {
        if (cost < best[i]) rank = min(rank, i);
        order(best[i], cost);
      }
      if (rank < kViewsPerPixel) views.insert(rank, source);
    }
    return views;
  }

  EPILOOM_HD Score in_source(int source, const Plane& plane) const {
    const bool has_depths = problem_.depths.width > 0;
    const Score unseen{match_.max_cost + (has_depths ? match_.gap_cost : 0), match_.max_cost, -1};
    if (source == ViewSet::kNone) return unseen;
    const Warp warp(load(problem_.photos[source]), pixel_, plane);
    if (!warp.lands) return unseen;
    const float gap_cost =
        has_depths ? match_.gap_cost * min(fabsf(gap_in(source, plane)), 1.F) : 0;

    const Covariances theirs = patch_.compare(problem_.atlas, warp);
    const float their_ramp =
        theirs.with_x * (inverse_xx_ * theirs.with_x + 2 * inverse_xy_ * theirs.with_y) +
        inverse_yy_ * square(theirs.with_y);
    const float their_variance = max(theirs.variance - their_ramp, 0.F);
    const float covariance =
        theirs.with_reference - ramp_x_ * theirs.with_x - ramp_y_ * theirs.with_y;
    const float geometric_mean = sqrtf(their_variance * variance_);
    const float contrast_gap = 0.5F * (their_variance + variance_) - geometric_mean;
    const float noise = match_.noise_variance * (1 / square(255.F));
    const float scale = 1 / (geometric_mean + match_.contrast_penalty * contrast_gap + noise);
    const float photometric = min(1 - (covariance + noise) * scale, match_.max_cost);
    return {photometric + gap_cost, photometric, max(covariance * scale, 0.F)};
  }

 private:
  EPILOOM_HD static void order(float& low, float& high) {
    const float least = min(low, high);
    high = max(low, high);
    low = least;
  }

  /// The last four; an array that a loop indexes would leave the registers.
  struct Costs {
    float a = 0, b = 0, c = 0, d = 0;

    EPILOOM_HD void push(float cost) { *this = {cost, a, b, c}; }
    EPILOOM_HD float weigh(const float (&by_rank)[kViewsPerPixel]) {
      order(a, b);
      order(c, d);
      order(a, c);
      order(b, d);
      order(b, c);
      return by_rank[0] * a + by_rank[1] * b + by_rank[2] * c + by_rank[3] * d;
    }
  };

  /// In units of the tolerance.
  EPILOOM_HD float gap_in(int source, const Plane& plane) const {
    return load(problem_.depths[source]).gap(pixel_, plane.inverse_depth).px / match_.gap_px;
  }

  const Problem& problem_;
  const MatchSettings& match_;
  Vec2f pixel_;
  Patch<WidePattern> patch_;
  float inverse_xx_, inverse_xy_, inverse_yy_;  ///< Of the offsets' covariance.
  float ramp_x_, ramp_y_;                       ///< The reference's mean gradient.
  float variance_;                              ///< The reference's, without that ramp.
};

}  // namespace epiloom::patchmatch
