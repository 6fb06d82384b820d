#pragma once

#include "correlation.hpp"
#include "epiloom/teams.hpp"

// The schedule of Schönberger, Zheng, Pollefeys and Frahm, "Pixelwise view selection for
// unstructured multi-view stereo", ECCV 2016.

namespace epiloom::patchmatch {

/// What is known of one source at one pixel, in fixed point.
struct Sight {
  static constexpr float kCostScale = 0x7FFF;
  static constexpr float kLogOddsScale = 1024;
  static constexpr float kBeliefScale = 0xFFFF;

  std::uint16_t cost;           ///< Of the pixel's plane.
  std::int16_t log_odds_ahead;  ///< That the source sees the pixel, by the rest of the line.
  std::uint16_t belief;         ///< The probability of that, after the sweep before.
};

struct SweepSettings {
  float spatial_sharpness, color_sharpness;
  int samples;
  VisibilityOdds odds;
  float min_triangulation_rad;
  float incidence_sharpness;
  float geometric_weight;  ///< 0 in the photometric pass.
  float max_reprojection_error_px;
};

/// What the sweeps over one view share.
struct SweepState {
  SweepSettings settings;
  ImageView<const Texel> image;
  Pinhole<float> camera;
  Atlas atlas;
  ImageView<const SourcePhoto> photos;
  ImageView<const SourceDepth> depths;
  ImageView<const float> offsets;  ///< Of the window's taps: a row of x, and a row of y.
  ImageView<Estimate> estimates;
  ImageView<Sight> sights;       ///< By source, x and y.
  ImageView<float> tap_scratch;  ///< By tap and line; planes of weight and brightness.
  ImageView<float>
      source_scratch;  ///< By source and line; planes of odds behind and of sampling weight.
};

/// A team's square, bilaterally weighted patch. Each thread keeps its own taps.
class Window {
 public:
  static constexpr float kWorstCost = 2;

  EPILOOM_HD Window(const SweepState& state, int thread, int line, int x, int y)
      : state_(state),
        thread_(thread),
        pixel_(pixel_centre(x, y)),
        centre_(state.image(x, y).grey() / 255),
        weights_(&state.tap_scratch(0, line, 0)),
        values_(&state.tap_scratch(0, line, 1)) {
    float total = 0;
    Moments own;
    for (int tap = thread; tap < state.offsets.width; tap += Team::kSize) {
      const float dx = state.offsets(tap, 0);
      const float dy = state.offsets(tap, 1);
      const float value = state.image.clamped(x + int(dx), y + int(dy)).grey() / 255 - centre_;
      const float exponent = state.settings.spatial_sharpness * (dx * dx + dy * dy) +
                             state.settings.color_sharpness * square(value);
      weights_[tap] = state.image.contains(x + int(dx), y + int(dy)) ? expf(-exponent) : 0;
      values_[tap] = value;
      total += weights_[tap];
      own.add(weights_[tap], value, value);
    }
    own = sum_over_team(own);
    means_.per_weight = 1 / Team::sum(total);
    means_.reference = own.sum * means_.per_weight;
    variance_ = means_.centred(own).variance;
  }

  /// 1 - NCC.
  EPILOOM_HD float cost(int source, const Plane& plane) const {
    constexpr float kMinVariance = 1e-5F;
    const Warp warp(load(state_.photos[source]), pixel_, plane);
    if (!warp.lands || !(variance_ >= kMinVariance)) return kWorstCost;
    Moments moments;
    for (int tap = thread_; tap < state_.offsets.width; tap += Team::kSize) {
      moments.add(
          weights_[tap],
          warp.sample(state_.atlas, state_.offsets(tap, 0), state_.offsets(tap, 1)) - centre_,
          values_[tap]);
    }
    const Covariances theirs = means_.centred(sum_over_team(moments));
    if (theirs.variance < kMinVariance) return kWorstCost;
    return clamp(1 - theirs.with_reference / sqrtf(theirs.variance * variance_), 0.F, kWorstCost);
  }

 private:
  EPILOOM_HD static Moments sum_over_team(const Moments& part) {
    return {Team::sum(part.sum), Team::sum(part.squares), Team::sum(part.with_reference)};
  }

  const SweepState& state_;
  int thread_;
  Vec2f pixel_;
  float centre_;
  float* weights_;
  float* values_;
  Means means_{};
  float variance_;
};

/// Random planes; or, if `start` has pixels, its planes.
struct StartSweeps {
  SweepState state;
  ImageView<const Estimate> start;
  float near, far;
  std::uint32_t seed;

  EPILOOM_HD void operator()(int thread, int y) const {
    for (int x = 0; x < state.image.width; ++x) {
      Random random(seed, x, y);
      const float depth = near + (far - near) * random.uniform();
      const Vec3f ray = state.camera.ray_through_centre(x, y);
      Plane plane = Plane::from(1 / depth, random_vector(random), ray, state.camera);
      if (!plane.is_plausible(state.camera)) plane = {1 / depth, 0, 0};
      if (start.width > 0) plane = start(x, y).plane;
      if (thread == 0) state.estimates(x, y) = {plane};
      const Window window(state, thread, y, x, y);
      for (int source = 0; source < state.photos.width; ++source) {
        const auto cost =
            static_cast<std::uint16_t>(window.cost(source, plane) * Sight::kCostScale);
        if (thread == 0) state.sights(source, x, y) = {cost, 0, 0x8000};
      }
    }
  }
};

/// A team walks along each line. Whether a source sees the pixels of a line is a Markov chain,
/// which messages from both ends infer; each pixel samples sources by it, and keeps the best of
/// five planes.
struct Sweep {
  SweepState state;
  int direction;        ///< Down, left, up or right.
  float perturbation;   ///< Of random planes; 1 is all of the depth, and half a turn.
  float belief_weight;  ///< Of the sweep before.
  std::uint32_t seed;

  EPILOOM_HD void operator()(int thread, int line) const {
    const Offset step = Offset{0, 1}.turned(direction);
    const int length = step.x == 0 ? state.image.height : state.image.width;
    const auto along = [&](int sign, int index) {
      return sign == 0 ? line : sign > 0 ? index : length - 1 - index;
    };

    for (int source = thread; source < state.photos.width; source += Team::kSize) {
      float odds = 1;
      for (int index = length - 1; index >= 0; --index) {
        Sight& sight = state.sights(source, along(step.x, index), along(step.y, index));
        sight.log_odds_ahead = static_cast<std::int16_t>(logf(odds) * Sight::kLogOddsScale);
        odds = at_next_pixel(odds * state.settings.odds(float(sight.cost) / Sight::kCostScale));
      }
      odds_behind(source, line) = 1;
    }
    Plane previous = state.estimates(along(step.x, 0), along(step.y, 0)).plane;
    for (int index = 0; index < length; ++index) {
      previous = visit(thread, line, along(step.x, index), along(step.y, index), previous)
                     .moved(float(step.x), float(step.y));
    }
  }

  EPILOOM_HD float& odds_behind(int source, int line) const {
    return state.source_scratch(source, line, 0);
  }
  EPILOOM_HD float& sampling_weight(int source, int line) const {
    return state.source_scratch(source, line, 1);
  }

  EPILOOM_HD static float at_next_pixel(float odds) {
    constexpr float kChange = 1e-5F;
    return (odds * (1 - kChange) + kChange) / (odds * kChange + 1 - kChange);
  }

  EPILOOM_HD float probability(const Sight& sight, float odds_so_far) const {
    const float odds = odds_so_far * expf(float(sight.log_odds_ahead) / Sight::kLogOddsScale);
    return belief_weight * float(sight.belief) / Sight::kBeliefScale +
           (1 - belief_weight) * odds / (1 + odds);
  }
  EPILOOM_HD float odds_so_far(const Sight& sight, int source, int line) const {
    return odds_behind(source, line) * state.settings.odds(float(sight.cost) / Sight::kCostScale);
  }

  /// Prefers a source with parallax that sees the plane head-on and at the reference's resolution.
  EPILOOM_HD float prior(int source, const Vec2f& pixel, const Plane& plane) const {
    const SweepSettings& settings = state.settings;
    const SourceDepth other = load(state.depths[source]);
    const float angle_rad = acosf(
        min(fabsf(other.triangulation_cosine(state.camera, pixel, plane.inverse_depth)), 1.F));
    const float triangulation = angle_rad < settings.min_triangulation_rad
                                    ? 1 - square(1 - angle_rad / settings.min_triangulation_rad)
                                    : 1;
    const Vec3f ray = state.camera.ray(pixel);
    const float facing =
        plane.normal(ray, state.camera)
            .dot((plane.inverse_depth * other.centre(state.camera) - ray).normalized());
    const float incidence = expf(-settings.incidence_sharpness * square(1 - max(facing, 0.F)));
    return triangulation * incidence / Warp(load(state.photos[source]), pixel, plane).stretch();
  }

  EPILOOM_HD float geometric_cost(int source, const Vec2f& pixel, const Plane& plane) const {
    if (state.settings.geometric_weight == 0) return 0;
    const SourceDepth other = load(state.depths[source]);
    const float error_px = other.gap(pixel, plane.inverse_depth).reprojection_error_px;
    return state.settings.geometric_weight *
           min(error_px, state.settings.max_reprojection_error_px);
  }

  /// The pixel's own plane, its predecessor's, and random changes to its depth, its normal and
  /// both.
  static constexpr int kPlanes = 5;
  EPILOOM_HD void propose(const Plane& own, const Plane& previous, const Vec3f& ray, Random& random,
                          Plane (&planes)[kPlanes]) const {
    const float inverse_depth = own.inverse_depth / (1 + perturbation * random.signed_uniform());
    const Vec3f own_normal = own.normal(ray, state.camera);
    const Vec3f normal =
        own_normal + perturbation * float(std::numbers::pi / 2) * random_vector(random);
    planes[0] = own;
    planes[1] = previous;
    planes[2] = Plane::from(inverse_depth, own_normal, ray, state.camera);
    planes[3] = Plane::from(own.inverse_depth, normal, ray, state.camera);
    planes[4] = Plane::from(inverse_depth, normal, ray, state.camera);
  }

  EPILOOM_HD Plane visit(int thread, int line, int x, int y, const Plane& previous) const {
    const int sources = state.photos.width;
    const Vec2f pixel = pixel_centre(x, y);
    const Plane own = state.estimates(x, y).plane;
    const Window window(state, thread, line, x, y);
    float total_weight = 0;
    for (int source = thread; source < sources; source += Team::kSize) {
      const Sight sight = state.sights(source, x, y);
      sampling_weight(source, line) =
          probability(sight, odds_so_far(sight, source, line)) * prior(source, pixel, own) + 1e-20F;
      total_weight += sampling_weight(source, line);
    }
    const float samples_per_weight = float(state.settings.samples) / Team::sum(total_weight);
    Team::share_writes();

    Random random(seed, x, y);
    Plane planes[kPlanes];
    propose(own, previous, state.camera.ray(pixel), random, planes);
    float costs[kPlanes] = {};
    float position =
        random.uniform();  // Samples lie a unit apart, so a source is scored only once.
    for (int source = 0; source < sources; ++source) {
      position += sampling_weight(source, line) * samples_per_weight;
      const float draws = floorf(position);
      position -= draws;
      if (!(draws > 0)) continue;
      EPILOOM_UNROLL
      for (int i = 0; i < kPlanes; ++i) {
        const float photometric = i == 0
                                      ? float(state.sights(source, x, y).cost) / Sight::kCostScale
                                      : window.cost(source, planes[i]);
        costs[i] += draws * (photometric + geometric_cost(source, pixel, planes[i]));
      }
    }
    Plane best = own;
    float lowest = costs[0];
    EPILOOM_UNROLL
    for (int i = 1; i < kPlanes; ++i) {
      if (!(costs[i] < lowest && planes[i].is_plausible(state.camera))) continue;
      lowest = costs[i];
      best = planes[i];
    }

    Team::share_writes();
    for (int source = 0; source < sources && lowest < costs[0]; ++source) {
      const float cost = window.cost(source, best);
      if (thread == source % Team::kSize)
        state.sights(source, x, y).cost = static_cast<std::uint16_t>(cost * Sight::kCostScale);
    }
    for (int source = thread; source < sources; source += Team::kSize) {
      Sight& sight = state.sights(source, x, y);
      const float odds = odds_so_far(sight, source, line);
      sight.belief = static_cast<std::uint16_t>(clamp(probability(sight, odds), 0.F, 1.F) *
                                                Sight::kBeliefScale);
      odds_behind(source, line) = at_next_pixel(odds);
    }
    if (thread == 0)
      state.estimates(x, y) = {.plane = best,
                               .trust = Byte<1>::of(1 - lowest / float(state.settings.samples))};
    return best;
  }
};

struct CopyBeliefs {
  ImageView<const Sight> sights;
  ImageView<std::uint8_t> selection;

  EPILOOM_HD void operator()(int x, int y) const {
    for (int source = 0; source < sights.width; ++source)
      selection(x, y, source) = sights(source, x, y).belief >> 8U;
  }
};

}  // namespace epiloom::patchmatch
