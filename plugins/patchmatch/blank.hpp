#pragma once

#include "matcher.hpp"

// A blank wall and a clear sky look alike from everywhere, so mainly their surroundings tell them
// apart: the wall is enclosed by texture that lies in one plane, and the sky is open.

namespace epiloom::patchmatch {

/// Black, blue, or bright and not warm.
EPILOOM_HD bool is_backdrop_color(Texel texel) {
  const Vec3f color = texel.value();
  const float grey = color.x();
  const float coolness = color.y() - color.z();
  return grey < 16 || (grey > 60 && coolness > 12) || (grey > 170 && coolness > -2);
}

/// The variance of each pixel's patch, less what noise explains.
struct MeasureTexture {
  Problem problem;
  float max_noise_variance;
  ImageView<float> variances;

  EPILOOM_HD void operator()(int x, int y) const {
    constexpr int kRadius = 3;
    const auto grey = [&](int dx, int dy) { return problem.image.clamped(x + dx, y + dy).grey(); };
    float sum = 0;  // Of the mixed second difference, which smooth shading leaves at 0.
    for (int dy = -kRadius; dy < kRadius; ++dy) {
      for (int dx = -kRadius; dx < kRadius; ++dx) {
        sum +=
            square(grey(dx, dy) - grey(dx + 1, dy) - grey(dx, dy + 1) + grey(dx + 1, dy + 1)) / 4;
      }
    }
    const float noise =
        min(2.5F * sum / square(2 * kRadius), max_noise_variance);  // With a margin.
    variances(x, y) = Matcher(problem, x, y, problem.affinity(x, y)).variance() - noise;
  }
};

/// Classes a view's pixels by their texture.
struct Terrain {
  BlankSettings settings;
  ImageView<const float> variances;
  ImageView<const Estimate> estimates;

  EPILOOM_HD bool is_anchor(int x, int y) const {
    return estimates(x, y).evidence() >= settings.anchor_evidence;
  }
  EPILOOM_HD bool is_smooth(int x, int y) const { return variances(x, y) < settings.max_variance; }
  /// As featureless as a clear sky.
  EPILOOM_HD bool is_clear(int x, int y) const {
    return estimates(x, y).evidence() < settings.void_evidence &&
           variances(x, y) < settings.void_variance;
  }
};

/// The first textured pixel, an anchor, on each of the rays from one pixel.
class Surroundings {
 public:
  static constexpr int kRays = 16;
  static constexpr float kMinEscapePx = 6;  ///< At the border, half of all rays leave at once.

  EPILOOM_HD Surroundings(const Terrain& terrain, int x, int y, float disparity_px)
      : per_tolerance_(disparity_px / terrain.settings.tolerance_px) {
    for (int ray = 0; ray < kRays; ++ray) {
      const float angle_rad = float(ray) * float(2 * std::numbers::pi / kRays);
      const Vec2f direction(cosf(angle_rad), sinf(angle_rad));
      int unclear = 0;
      for (int reach = 1;; reach += 1 + reach / 32) {
        const float dx = rintf(float(reach) * direction.x());
        const float dy = rintf(float(reach) * direction.y());
        const int column = x + int(dx);
        const int row = y + int(dy);
        if (!terrain.estimates.contains(column, row)) {
          escaping_ += 16 * unclear < reach ? min(float(reach) / kMinEscapePx, 1.F) : 0;
          break;
        }
        unclear += terrain.is_clear(column, row) ? 0 : 1;
        if (!terrain.is_anchor(column, row)) continue;
        anchors_[count_++] = {ray, dx, dy, terrain.estimates(column, row).plane};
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
  ImageView<const float> variances;
  ImageView<const ViewSet> views;
  ImageView<const Estimate> before;
  ImageView<Estimate> after;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate estimate = load(before(x, y));
    const Terrain terrain{settings, variances, before};
    if (estimate.basis != Basis::nothing && terrain.is_smooth(x, y) && !terrain.is_anchor(x, y)) {
      const Surroundings surroundings(terrain, x, y, problem.disparity_px);
      const float min_rays =
          is_backdrop_color(problem.image(x, y)) ? settings.sky_rays : settings.void_rays;
      Plane bridge = estimate.plane;
      if (terrain.is_clear(x, y) && surroundings.escaping() >= min_rays) {
        estimate.basis = Basis::nothing;
      } else if (surroundings.find_bridge(bridge) && photos_allow(x, y, bridge, estimate.plane)) {
        estimate = {
            .plane = bridge, .trust = Byte<1>::of(settings.bridged_trust), .basis = Basis::bridged};
      }
    }
    after(x, y) = estimate;
  }

  EPILOOM_HD bool photos_allow(int x, int y, const Plane& bridge, const Plane& found) const {
    if (!bridge.is_plausible(problem.camera)) return false;
    const Matcher matcher(problem, x, y, problem.affinity(x, y));
    float extra_cost = 0;
    EPILOOM_KEEP_LOOP
    for (int sign = -1; sign <= 1; sign += 2) {
      const Plane plane = sign > 0 ? bridge : found;
      extra_cost += float(sign) *
                    (matcher.score(plane, views(x, y)).photometric + matcher.floating_cost(plane));
    }
    return extra_cost <= settings.max_extra_cost;
  }
};

/// A sky is void throughout. Scattered void pixels are the plainest spots of a wall.
struct PruneVoid {
  ImageView<const Estimate> before;
  ImageView<Estimate> after;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate estimate = load(before(x, y));
    if (estimate.basis == Basis::nothing && !is_in_majority(x, y)) estimate.basis = Basis::search;
    after(x, y) = estimate;
  }

  EPILOOM_HD bool is_in_majority(int x, int y) const {
    int lead = 0;
    for (int row = y - 6; row <= y + 6; row += 2) {
      for (int column = x - 6; column <= x + 6; column += 2) {
        if (before.contains(column, row))
          lead += before(column, row).basis == Basis::nothing ? 1 : -1;
      }
    }
    return lead > 0;
  }
};

/// Lets the void flow through clear pixels, and smooth ones of a sky's colour, up to the outlines
/// around it.
struct SpreadVoid {
  ImageView<const Texel> image;
  BlankSettings settings;
  ImageView<const float> variances;
  ImageView<const Estimate> before;
  ImageView<Estimate> after;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate estimate = load(before(x, y));
    for (int ray = 0; ray < 8 && estimate.basis != Basis::nothing; ++ray) {
      if (leads_to_void(x, y, Offset{1, ray / 4}.turned(ray % 4))) estimate.basis = Basis::nothing;
    }
    after(x, y) = estimate;
  }

  /// An outline lends its texture to the first few pixels; after them, the way must be clear.
  EPILOOM_HD bool leads_to_void(int x, int y, Offset step) const {
    constexpr int kReachPx = 48;
    constexpr int kOutlinePx = 5;
    const Terrain terrain{settings, variances, before};
    Affinity last_clear(image(x, y), 1);
    for (int reach = 1; reach <= kReachPx; ++reach) {
      x += step.x;
      y += step.y;
      if (!image.contains(x, y) ||
          last_clear.distance2(image(x, y)) > square(settings.void_color_tolerance))
        return false;
      if (before(x, y).basis == Basis::nothing) return true;
      if (terrain.is_clear(x, y) || (is_backdrop_color(image(x, y)) && terrain.is_smooth(x, y) &&
                                     before(x, y).evidence() < settings.sky_evidence)) {
        last_clear = {image(x, y), 1};
      } else if (reach > kOutlinePx) {
        return false;
      }
    }
    return false;
  }
};

}  // namespace epiloom::patchmatch
