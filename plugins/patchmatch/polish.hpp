#pragma once

#include "matcher.hpp"

// From the right surface to a fraction of a pixel.

namespace epiloom::patchmatch {

/// One Gauss-Newton step in depth, on a small patch, over the sources that see the point.
/// It also refutes planes on which views agree with each other but not with the photos.
struct Polish {
  Problem problem;
  PolishSettings settings;
  ImageView<Estimate> estimates;

  EPILOOM_HD void operator()(int x, int y) const {
    constexpr float kHiddenBehindPx = 3;
    Estimate estimate = load(estimates(x, y));
    if (estimate.basis == Basis::nothing || estimate.basis == Basis::refuted) return;
    Plane& plane = estimate.plane;
    const Vec2f pixel = pixel_centre(x, y);
    const Patch<DensePattern> patch(
        problem.image, x, y, {problem.image(x, y), settings.color_sigma}, settings.spatial_falloff);
    const Covariances& own = patch.reference;
    const float noise = settings.noise_variance * (1 / square(255.F));
    const float per_variance = 1 / (own.variance + noise);

    float hessian = 0;
    float gradient = 0;
    float ncc_sum = 0;
    int used = 0;
    for (int source = 0; source < problem.photos.width && used < settings.max_sources; ++source) {
      const Warp warp(load(problem.photos[source]), pixel, plane);
      if (!warp.lands ||
          load(problem.depths[source]).gap(pixel, plane.inverse_depth).px < -kHiddenBehindPx)
        continue;
      ++used;
      // How a pixel of disparity moves the source's patch over the reference's.
      const Vec2f motion = warp.per_inverse_depth / (warp.area_ratio() * problem.disparity_px);
      const float dx = warp.per_y.y() * motion.x() - warp.per_y.x() * motion.y();
      const float dy = warp.per_x.x() * motion.y() - warp.per_x.y() * motion.x();
      // The derivative along that motion, less what a change of gain would explain as well.
      const float like_gain = dx * own.with_x + dy * own.with_y;
      const float energy = dx * dx * patch.xx + 2 * dx * dy * patch.xy + dy * dy * patch.yy -
                           square(like_gain) * per_variance;

      const Covariances theirs = patch.compare(problem.atlas, warp);
      const float gain = sqrtf((theirs.variance + noise) * per_variance);
      const float ncc = clamp((theirs.with_reference + noise) * per_variance / gain, 0.F, 1.F);
      const float residual_variance = own.variance * (1 - ncc + settings.min_mismatch) + noise;
      const float weight =
          square(ncc) /
          (residual_variance * (1 + settings.long_baseline_penalty * (dx * dx + dy * dy)));
      ncc_sum += square(ncc);
      hessian += weight * max(energy, 0.F);
      gradient += weight *
                  (dx * theirs.with_x + dy * theirs.with_y -
                   like_gain * theirs.with_reference * per_variance) /
                  gain;
    }
    if (estimate.basis == Basis::search) {
      const float step_px = clamp(settings.gain * gradient / (hessian + settings.damping),
                                  -settings.max_step_px, settings.max_step_px);
      plane.inverse_depth =
          max(plane.inverse_depth - step_px / problem.disparity_px, 0.5F * plane.inverse_depth);
      estimate.precision = decltype(estimate.precision)::of(hessian);
    }
    if (own.variance * square(255.F) > settings.refuting_variance &&
        ncc_sum < square(settings.refuting_ncc) * float(used) &&
        estimate.trust() < settings.refuting_trust) {
      estimate.basis = Basis::refuted;
    }
    estimates(x, y) = estimate;
  }
};

/// Fits each pixel's plane to a disc of pixels on the same surface. The disc is as small as their
/// precision allows, so relief survives where there is texture to show it.
struct Smooth {
  ImageView<const Texel> image;
  float disparity_px;
  SmoothSettings settings;
  float turn_rad;  ///< Of the spiral of samples.
  ImageView<const Estimate> before;
  ImageView<Estimate> after;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate own = load(before(x, y));
    if (own.basis != Basis::nothing) {
      if (const Plane fitted = fit(x, y, own); fitted.inverse_depth > 0) own.plane = fitted;
    }
    after(x, y) = own;
  }

  EPILOOM_HD Plane fit(int x, int y, const Estimate& own) const {
    constexpr int kSamplePairs = 12;
    constexpr float kGoldenCosine = -0.7373688F;
    constexpr float kGoldenSine = 0.6754903F;
    float precision = own.precision();
    for (int i = 0; i < 4; ++i)
      precision += before.clamped(x + (i & 1) * 4 - 2, y + (i & 2) * 2 - 2).precision();
    const float radius = clamp(settings.radius_per_sigma / sqrtf(precision / 5 + 1e-4F),
                               settings.min_radius_px, settings.max_radius_px);
    const float per_tolerance =
        disparity_px / (settings.tolerance_px + settings.tolerance_per_px * radius);
    const Affinity affinity(image(x, y), settings.color_sigma);

    const float own_weight = own.precision() + settings.min_precision;
    PlaneFit fit(own_weight, 4 * own_weight);
    Vec2f slopes = own_weight * Vec2f(own.plane.per_x, own.plane.per_y);
    Vec2f direction(cosf(turn_rad), sinf(turn_rad));
    for (int i = 0; i < kSamplePairs; ++i) {
      direction = Vec2f(direction.x() * kGoldenCosine - direction.y() * kGoldenSine,
                        direction.x() * kGoldenSine + direction.y() * kGoldenCosine);
      const float reach = radius * sqrtf((float(i) + 0.5F) / kSamplePairs);
      for (int sign = -1; sign <= 1; sign += 2) {
        const float dx = rintf(reach * direction.x()) * float(sign);
        const float dy = rintf(reach * direction.y()) * float(sign);
        if (!before.contains(x + int(dx), y + int(dy))) continue;
        const Estimate other = load(before(x + int(dx), y + int(dy)));
        if (other.basis == Basis::nothing) continue;
        const float residual = other.plane.inverse_depth - own.plane.at(dx, dy);
        const float likeness = 1 / (1 + affinity.exponent(image(x + int(dx), y + int(dy))));
        const float weight = (other.precision() + settings.min_precision) * likeness *
                             inlier_weight(residual * per_tolerance);
        fit.add(weight, dx, dy, residual);
        slopes += weight * Vec2f(other.plane.per_x, other.plane.per_y);
      }
    }
    Plane fitted = fit.corrected(own.plane);
    fitted.per_x += settings.slope_pooling * (slopes.x() / fit.total_weight() - fitted.per_x);
    fitted.per_y += settings.slope_pooling * (slopes.y() / fit.total_weight() - fitted.per_y);
    return fitted;
  }
};

/// Patches spread a foreground over its background. This hands back each pixel on the near side of
/// a depth edge that looks more like the far side.
struct Sharpen {
  ImageView<const Texel> image;
  float disparity_px;
  float min_contrast;
  ImageView<const Estimate> before;
  ImageView<Estimate> after;

  EPILOOM_HD void operator()(int x, int y) const {
    constexpr float kMinStepPx = 3;
    Estimate result = load(before(x, y));
    const float own = result.basis == Basis::nothing ? 0 : result.plane.inverse_depth;
    const Affinity affinity(image(x, y), 1);
    float widest_margin = square(min_contrast);
    for (int side = 0; side < 4; ++side) {
      const auto [dx, dy] = Offset{1, 0}.turned(side);
      if (!before.contains(x + dx, y + dy)) continue;
      Estimate other = load(before(x + dx, y + dy));
      other.plane = other.plane.moved(float(-dx), float(-dy));
      const float theirs = other.basis == Basis::nothing ? 0 : other.plane.inverse_depth;
      if (!((own - theirs) * disparity_px > kMinStepPx && other.plane.inverse_depth > 0)) continue;
      const float from_near_side = max(affinity.distance2(image.clamped(x - dx, y - dy)),
                                       affinity.distance2(image.clamped(x - 2 * dx, y - 2 * dy)));
      const float margin =
          from_near_side - affinity.distance2(image.clamped(x + 2 * dx, y + 2 * dy));
      if (margin <= widest_margin) continue;
      widest_margin = margin;
      result = other;
    }
    after(x, y) = result;
  }
};

}  // namespace epiloom::patchmatch
