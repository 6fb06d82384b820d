#pragma once

// Every number that steers `patchmatch`. Colours are in grey levels, and distances in pixels of the
// pyramid level at work; along a ray, that is pixels of disparity in a typical source.

namespace epiloom::patchmatch {

/// The cost of a plane at a pixel.
struct MatchSettings {
  float color_sigma = 1.45F;         ///< Of the bilateral weights, on a plain surface.
  float sigma_per_contrast = 0.52F;  ///< It grows with the contrast right at the pixel,
  float max_color_sigma = 19;        ///< up to this.
  float spatial_falloff = 0.008F;    ///< The weights' exponent for each squared pixel.
  float noise_variance = 0.24F;      ///< Patches that vary less than this all look alike.
  float detrend = 0.92F;             ///< How much of a patch's brightness ramp is ignored.
  float contrast_penalty = 0.23F;    ///< For patches that differ in contrast, which NCC ignores.
  float max_cost = 0.65F;            ///< In one source: it may be occluded.
  float rank_weights[4] = {0.25F, 0.42F, 0.17F, 0.16F};  ///< From the best source to the worst.
  float gap_cost = 0.07F;                                ///< For a source whose own depth disagrees
  float gap_px = 1.8F;                                   ///< by this much or more.
  float floating_cost = 0.14F;      ///< For a point that all sources see through.
  float good_angle_rad = 0.073F;    ///< In choosing sources, a smaller parallax
  float narrow_angle_cost = 0.24F;  ///< costs up to this,
  float stretch_cost = 0.05F;       ///< and a patch twice or half as large costs this.
};

/// The say of the surrounding pixels.
struct VoteSettings {
  float dissent_cost = 0.12F;       ///< If all of them lie off the plane.
  float tolerance_px = 0.6F;        ///< What counts as on the plane,
  float tolerance_per_px = 0.068F;  ///< and how that grows with distance.
  float color_tolerance = 1.4F;     ///< In units of the patch's `color_sigma`.
  float min_trust = 0.034F;         ///< Even a guess has a say.
  float abstention = 0.084F;        ///< The weight of nobody: few or unsure voters count for less.
  float own_weight = 0.48F;         ///< Of a fully trusted pixel, against the voters' plane.
  float stiffness = 0.11F;          ///< Of the voters' plane, against the cost's parabola.
  float borrowed_trust = 0.8F;      ///< The share of the agreeing voters' trust that passes on.
};

/// What a pixel tries in one iteration.
struct SearchSettings {
  int candidates = 6;              ///< The most planes that it scores besides its own.
  int random_trials = 2;           ///< The most of those that are random,
  float settled_cost = 0.15F;      ///< for a pixel whose cost is above this.
  float reselect_cost = 0;         ///< A pixel whose cost is above this chooses its sources anew.
  float refine_px = 0.54F;         ///< The step of the parabola through the cost; 0 for none.
  float skip_dissent = 0;          ///< A pixel with less dissent than about this is left as it is.
  float release_evidence = 0.55F;  ///< What a plane needs to replace a bridged one.
};

/// Sub-pixel alignment.
struct PolishSettings {
  int max_sources = 12;
  float color_sigma = 58;
  float spatial_falloff = 0.057F;
  float noise_variance = 0.44F;
  float min_mismatch = 0.027F;  ///< No source weighs more than one with 1 - NCC this small.
  float long_baseline_penalty = 0.05F;
  float gain = 1.7F;
  float damping = 1.1F;
  float max_step_px = 0.6F;
};

/// Plane fits that pool what polishing found.
struct SmoothSettings {
  float radius_per_sigma = 5.2F;  ///< For each pixel of standard deviation in disparity.
  float min_radius_px = 3.9F;
  float max_radius_px = 25;
  float tolerance_px = 1.95F;
  float tolerance_per_px = 0.025F;
  float color_sigma = 14;
  float min_precision = 0.85F;
};

/// Regions without texture.
struct BlankSettings {
  float anchor_evidence = 0.5F;  ///< A pixel with this much needs no help, and can give it.
  float tolerance_px = 0.5F;
  float max_variance = 6;        ///< Of the patch of a pixel that is bridged.
  float max_extra_cost = 0.25F;  ///< Of a bridging plane, over the plane that the search found.
  float bridged_trust = 0.15F;
  // A pixel is void if enough of its rays leave the image without meeting so much evidence.
  float sky_evidence = 0.3F;  ///< For a colour that the sky or a black backdrop could have.
  float sky_rays = 7;
  float void_evidence = 0.1F;  ///< For any other colour.
  float void_rays = 10;
  float void_color_tolerance = 5;
};

/// One visit to every view.
struct Pass {
  int level = 0;
  int iterations = 2;
  int reselect_period = 2;  ///< Sources may be chosen anew in the last of each so many iterations.
  bool bridges = false;     ///< Ends by finding the blank regions and the void.
  int sharpenings = 0;
  int polishes = 0;
  MatchSettings match;
  VoteSettings vote;
  SearchSettings search;
  PolishSettings polish;
  SmoothSettings smooth;
  BlankSettings blank;
  float min_trust = 0.02F;  ///< In the last pass: with less, a pixel is dropped.
  float merge_px = 0.5F;    ///< In the last pass: the sources' depths within this are averaged in.
};

}  // namespace epiloom::patchmatch
