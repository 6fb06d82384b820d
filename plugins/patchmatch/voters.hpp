#pragma once

#include "affinity.hpp"
#include "estimate.hpp"
#include "settings.hpp"

namespace epiloom::patchmatch {

inline constexpr int kRings = 4;
inline constexpr int kVoters = 4 * kRings;

/// Rings of four pixels around a pixel, all of the other colour of the checkerboard.
class Stencil {
 public:
  /// Successive values of `turn` give other pixels.
  Stencil(int turn, const VoteSettings& vote, float disparity_px) {
    static constexpr Offset kOffsets[3][kRings] = {{{1, 0}, {2, 3}, {8, -1}, {11, 14}},
                                                   {{1, 0}, {3, 2}, {6, 5}, {23, -4}},
                                                   {{1, 0}, {4, -1}, {3, 8}, {27, 16}}};
    for (int ring = 0; ring < kRings; ++ring) {
      offsets_[ring] = kOffsets[turn % 3][ring];
      const float distance = std::hypot(float(offsets_[ring].x), float(offsets_[ring].y));
      per_tolerance_[ring] = disparity_px / (vote.tolerance_px + vote.tolerance_per_px * distance);
    }
  }

  EPILOOM_HD Offset offset(int voter) const { return offsets_[voter / 4].turned(voter % 4); }
  /// For a unit of inverse depth.
  EPILOOM_HD float per_tolerance(int voter) const { return per_tolerance_[voter / 4]; }

 private:
  Offset offsets_[kRings];
  float per_tolerance_[kRings];
};

struct Vote {
  float dissent;      ///< From 0 to 1.
  unsigned agreeing;  ///< A bit for each voter on the plane.
};

/// The pixels around one pixel. Each has a say in its plane by its trust and its likeness in
/// colour.
class Voters {
 public:
  EPILOOM_HD Voters(const Stencil& stencil, const VoteSettings& settings,
                    ImageView<const Texel> image, ImageView<Estimate> estimates, int x, int y,
                    const Affinity& affinity)
      : stencil_(stencil) {
    const float per_color_tolerance = 0.5F / square(settings.color_tolerance);
    float total = settings.abstention;
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) {
      const Offset offset = stencil.offset(i);
      const bool inside = estimates.contains(x + offset.x, y + offset.y);
      const int their_x = inside ? x + offset.x : x;
      const int their_y = inside ? y + offset.y : y;
      const Estimate theirs = load(estimates(their_x, their_y));
      const bool votes = inside && theirs.basis != Basis::nothing;
      const float likeness =
          1 / square(1 + affinity.exponent(image(their_x, their_y)) * per_color_tolerance);
      inverse_depths_[i] = theirs.plane.inverse_depth;
      weights_[i] = votes ? likeness * (theirs.trust() + settings.min_trust) / kRings : 0;
      total += weights_[i];
      present_ |= votes ? 1U << i : 0;
    }
    per_total_ = 1 / total;
  }

  EPILOOM_HD unsigned present() const { return present_; }

  EPILOOM_HD Vote vote(const Plane& plane) const {
    Vote result{0, 0};
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) {
      const float error = square(residual(i, plane) * stencil_.per_tolerance(i));
      result.dissent += weights_[i] * error / (1 + error);
      result.agreeing |= error < 1 ? 1U << i : 0;
    }
    result.dissent *= per_total_;
    return result;
  }

  /// To the voters near the plane.
  EPILOOM_HD PlaneFit fit(const Plane& plane) const {
    PlaneFit fit(1e-3F, 0.5F);
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) {
      const Offset offset = stencil_.offset(i);
      const float off_plane = residual(i, plane);
      fit.add(weights_[i] * inlier_weight(off_plane * stencil_.per_tolerance(i)), float(offset.x),
              float(offset.y), off_plane);
    }
    return fit;
  }

  /// The mean over all voters of the trust of those on the plane.
  EPILOOM_HD float trust_in(const Plane& plane) const {
    const unsigned agreeing = vote(plane).agreeing;
    float sum = 0;
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) sum += (agreeing >> i & 1U) != 0 ? weights_[i] : 0;
    return sum * kRings / kVoters;
  }

 private:
  EPILOOM_HD float residual(int voter, const Plane& plane) const {
    const Offset offset = stencil_.offset(voter);
    return inverse_depths_[voter] - plane.at(float(offset.x), float(offset.y));
  }

  const Stencil& stencil_;
  float inverse_depths_[kVoters];
  float weights_[kVoters];
  float per_total_;
  unsigned present_ = 0;
};

}  // namespace epiloom::patchmatch
