#pragma once

#include "matcher.hpp"

// A blank wall and a clear sky look alike from everywhere, so mainly their surroundings tell them
// apart: the wall is enclosed by texture that lies in one plane, and the sky is open.

namespace epiloom::patchmatch {

/// Blue, bright and not warm, or black.
EPILOOM_HD bool is_backdrop_color(Texel texel) {
  const Vec3f color = texel.value();
  const float coolness = color.y() - color.z();
  return color.x() < 16 || (color.x() > 180 && coolness > -2) ||
         (color.x() > 80 && color.y() > 5 && color.z() < 0);
}

/// The first textured pixel, an anchor, on each of the rays from one pixel.
class Surroundings {
 public:
  static constexpr int kRays = 16;
  static constexpr float kMinEscapePx = 6;  ///< At the border, half of all rays leave at once.

  EPILOOM_HD Surroundings(ImageView<const Estimate> estimates, int x, int y,
                          const BlankSettings& settings, float void_evidence, float disparity_px)
      : per_tolerance_(disparity_px / settings.tolerance_px) {
    for (int ray = 0; ray < kRays; ++ray) {
      const float angle_rad = float(ray) * float(2 * std::numbers::pi / kRays);
      const Vec2f direction(cosf(angle_rad), sinf(angle_rad));
      bool is_clear = true;
      for (int reach = 1;; reach += 1 + reach / 32) {
        const float dx = rintf(float(reach) * direction.x());
        const float dy = rintf(float(reach) * direction.y());
        if (!estimates.contains(x + int(dx), y + int(dy))) {
          escaping_ += is_clear ? min(float(reach) / kMinEscapePx, 1.F) : 0;
          break;
        }
        const Estimate& met = estimates(x + int(dx), y + int(dy));
        is_clear = is_clear && met.evidence() < void_evidence;
        if (met.evidence() < settings.anchor_evidence) continue;
        anchors_[count_++] = {ray, dx, dy, met.plane};
        break;
      }
    }
  }

  /// The rays that leave the image without meeting even faint texture.
  EPILOOM_HD float escaping() const { return escaping_; }

  /// Finds the plane that most anchors lie in; false unless they surround the pixel.
  EPILOOM_HD bool find_bridge(Plane& bridge) const {
    constexpr int kMinAnchors = 5;
    if (count_ < kMinAnchors) return false;
    float most = -INFINITY;
    for (int i = 0; i < count_; ++i) {
      const Anchor& anchor = anchors_[i];
      const Plane plane = refit(refit(anchor.plane.moved(-anchor.dx, -anchor.dy), 3), 1);
      if (const float found = support(plane); found > most) {
        most = found;
        bridge = plane;
      }
    }
    unsigned on_plane = 0;
    int count = 0;
    for (int i = 0; i < count_; ++i) {
      if (!(fabsf(residual(i, bridge)) * per_tolerance_ < 1)) continue;
      on_plane |= (1U | 1U << kRays) << anchors_[i].ray;
      ++count;
    }
    for (int ray = 0; ray < kRays; ++ray) {
      if ((on_plane >> ray & ((1U << kRays / 2) - 1)) == 0) return false;
    }
    return count >= kMinAnchors;
  }

 private:
  struct Anchor {
    int ray;
    float dx, dy;
    Plane plane;
  };

  EPILOOM_HD float residual(int anchor, const Plane& plane) const {
    return anchors_[anchor].plane.inverse_depth -
           plane.at(anchors_[anchor].dx, anchors_[anchor].dy);
  }
  EPILOOM_HD Plane refit(const Plane& plane, float slack) const {
    PlaneFit fit(1e-3F, 0.5F);
    for (int i = 0; i < count_; ++i) {
      const float off_plane = residual(i, plane);
      fit.add(inlier_weight(off_plane * per_tolerance_ / slack), anchors_[i].dx, anchors_[i].dy,
              off_plane);
    }
    return fit.corrected(plane);
  }
  /// An anchor in front of the plane may hide it, but one behind it speaks against it.
  EPILOOM_HD float support(const Plane& plane) const {
    float sum = 0;
    for (int i = 0; i < count_; ++i) {
      const float off_plane = residual(i, plane) * per_tolerance_;
      sum += inlier_weight(off_plane) - (off_plane < -2 ? 0.5F : 0);
    }
    return sum;
  }

  Anchor anchors_[kRays];
  int count_ = 0;
  float escaping_ = 0;
  float per_tolerance_;
};

/// Gives each pixel without texture the plane that encloses it, unless the photos say otherwise, or
/// marks it as void if it lies in the open.
struct Bridge {
  Problem problem;
  BlankSettings settings;
  ImageView<const ViewSet> views;
  ImageView<const Estimate> before;
  ImageView<Estimate> after;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate estimate = load(before(x, y));
    if (estimate.evidence() < settings.anchor_evidence && estimate.basis != Basis::nothing)
      decide(x, y, estimate);
    after(x, y) = estimate;
  }

  EPILOOM_HD void decide(int x, int y, Estimate& estimate) const {
    const bool may_be_sky = is_backdrop_color(problem.image(x, y));
    const float void_evidence = may_be_sky ? settings.sky_evidence : settings.void_evidence;
    const Surroundings surroundings(before, x, y, settings, void_evidence, problem.disparity_px);
    if (estimate.evidence() < void_evidence &&
        surroundings.escaping() >= (may_be_sky ? settings.sky_rays : settings.void_rays)) {
      estimate = {.plane = estimate.plane, .basis = Basis::nothing};
      return;
    }
    const Matcher matcher(problem, x, y, problem.affinity(x, y));
    Plane bridge = estimate.plane;
    if (matcher.variance() > settings.max_variance || !surroundings.find_bridge(bridge) ||
        !bridge.is_plausible(problem.camera))
      return;
    float extra_cost = 0;
    EPILOOM_KEEP_LOOP
    for (int sign = -1; sign <= 1; sign += 2) {
      const Plane plane = sign > 0 ? bridge : estimate.plane;
      extra_cost += float(sign) *
                    (matcher.score(plane, views(x, y)).photometric + matcher.floating_cost(plane));
    }
    if (extra_cost > settings.max_extra_cost) return;
    estimate = {
        .plane = bridge, .trust = Byte<1>::of(settings.bridged_trust), .basis = Basis::bridged};
  }
};

/// Lets the void flow through pixels of its colour, up to the outlines around it.
struct SpreadVoid {
  ImageView<const Texel> image;
  BlankSettings settings;
  ImageView<const Estimate> before;
  ImageView<Estimate> after;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate estimate = load(before(x, y));
    if (estimate.basis != Basis::nothing && is_reached(x, y))
      estimate = {.plane = estimate.plane, .basis = Basis::nothing};
    after(x, y) = estimate;
  }

  EPILOOM_HD bool is_reached(int x, int y) const {
    constexpr int kReachPx = 48;
    constexpr int kMaxAnchorsCrossed = 4;  // An outline lends its texture to the pixels beside it.
    const Affinity affinity(image(x, y), 1);
    for (int ray = 0; ray < 8; ++ray) {
      const auto [dx, dy] = Offset{1, ray / 4}.turned(ray % 4);
      for (int step = 1, anchors = 0; step <= kReachPx && anchors <= kMaxAnchorsCrossed; ++step) {
        const int column = x + step * dx;
        const int row = y + step * dy;
        if (!image.contains(column, row) ||
            affinity.distance2(image(column, row)) > square(settings.void_color_tolerance))
          break;
        if (before(column, row).basis == Basis::nothing) return true;
        anchors += before(column, row).evidence() < settings.anchor_evidence ? 0 : 1;
      }
    }
    return false;
  }
};

}  // namespace epiloom::patchmatch
