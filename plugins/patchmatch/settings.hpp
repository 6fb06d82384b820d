#pragma once

// Every number that steers `patchmatch`. Colours are in grey levels, and distances in pixels of the
// pyramid level at work; along a ray, that is pixels of disparity in a typical source.

namespace epiloom::patchmatch {

/// The cost of a plane at a pixel.
struct MatchSettings {
  float color_sigma = 1.3F;          ///< Of the bilateral weights, on a plain surface.
  float sigma_per_contrast = 0.26F;  ///< It grows with the contrast right at the pixel,
  float max_color_sigma = 19;        ///< up to this.
  float spatial_falloff = 0.008F;    ///< The weights' exponent for each squared pixel.
  float noise_variance = 0.15F;      ///< Patches that vary less than this all look alike.
  float detrend = 0.92F;             ///< How much of a patch's brightness ramp is ignored.
  float contrast_penalty = 0.25F;    ///< For patches that differ in contrast, which NCC ignores.
  float max_cost = 0.52F;            ///< In one source: it may be occluded.
  float rank_weights[4] = {0.46F, 0.39F, 0.09F, 0.06F};  ///< From the best source to the worst.
  float gap_cost = 0.07F;                                ///< For a source whose own depth disagrees
  float gap_px = 3;                                      ///< by this much or more.
  float floating_cost = 0.055F;     ///< For a point that all sources see through.
  float good_angle_rad = 0.07F;     ///< In choosing sources, a smaller parallax
  float narrow_angle_cost = 0.48F;  ///< costs up to this,
  float stretch_cost = 0.04F;       ///< and a patch twice or half as large costs this.
};

/// The say of the surrounding pixels.
struct VoteSettings {
  float dissent_cost = 0.085F;      ///< If all of them lie off the plane.
  float tolerance_px = 0.42F;       ///< What counts as on the plane,
  float tolerance_per_px = 0.038F;  ///< and how that grows with distance.
  float color_tolerance = 1.9F;     ///< In units of the patch's `color_sigma`.
  float min_trust = 0.046F;         ///< Even a guess has a say.
  float abstention = 0.07F;         ///< The weight of nobody: few or unsure voters count for less.
  float own_weight = 0.5F;          ///< Of a fully trusted pixel, against the voters' plane.
  float stiffness = 0.1F;           ///< Of the voters' plane, against the cost's parabola.
  float borrowed_trust = 0.8F;      ///< The share of the agreeing voters' trust that passes on.
};

/// What a pixel tries in one iteration.
struct SearchSettings {
  int candidates = 6;              ///< The most planes that it scores besides its own.
  int random_trials = 2;           ///< The most of those that are random,
  float settled_cost = 0.15F;      ///< for a pixel whose cost is above this.
  float reselect_cost = 0;         ///< A pixel whose cost is above this chooses its sources anew.
  float refine_px = 0.6F;          ///< The step of the parabola through the cost; 0 for none.
  float skip_dissent = 0;          ///< A pixel with less dissent than about this is left as it is.
  float release_evidence = 0.35F;  ///< What a plane needs to replace a bridged one.
};

/// Sub-pixel alignment.
struct PolishSettings {
  int max_sources = 12;
  float color_sigma = 58;
  float spatial_falloff = 0.057F;
  float noise_variance = 0.44F;
  float min_mismatch = 0.027F;  ///< No source weighs more than one with 1 - NCC this small.
  float long_baseline_penalty = 0.05F;
  float gain = 2.1F;
  float damping = 1.4F;
  float max_step_px = 0.6F;
  float refuting_variance = 12;  ///< A patch that varies this much must match
  float refuting_ncc = 0.35F;    ///< this well, as a root mean square over the sources,
  float refuting_trust = 0.1F;   ///< unless it has this much trust.
};

/// Plane fits that pool what polishing found.
struct SmoothSettings {
  float radius_per_sigma = 4.5F;  ///< For each pixel of standard deviation in disparity.
  float min_radius_px = 3.2F;
  float max_radius_px = 30;
  float tolerance_px = 2.5F;
  float tolerance_per_px = 0.025F;
  float color_sigma = 7;
  float min_precision = 0.55F;
  float slope_pooling = 0.75F;  ///< The share of the slope that is the mean of the samples' own.
};

/// Regions without texture.
struct BlankSettings {
  float anchor_evidence = 0.3F;  ///< A pixel with this much needs no help, and can give it.
  float tolerance_px = 0.25F;    ///< For an anchor to lie in a plane.
  float max_variance = 1.4F;     ///< Of the patch of a pixel that is bridged.
  float max_extra_cost = 0.2F;   ///< Of a bridging plane, over the plane that the search found.
  float bridged_trust = 0.15F;
  float max_noise_variance = 10;  ///< Finer variation, up to this, does not count as texture.
  float void_variance = 0.08F;    ///< The most that a patch of the void varies.
  float void_evidence = 0.3F;     ///< The most that it seems to match.
  float sky_rays = 7;          ///< Of 16, that must leave the image if it has the colour of a sky,
  float void_rays = 12;        ///< and if it has not.
  float sky_evidence = 0.55F;  ///< The most that a sky joined to the void seems to match.
  float void_color_tolerance = 5;
};

/// One visit to every view.
struct Pass {
  int level = 0;
  int iterations = 2;
  int reselect_period = 2;  ///< Sources may be chosen anew in the last of each so many iterations.
  bool bridges = false;     ///< Ends by finding the blank regions and the void.
  int sharpenings = 0;
  float sharpen_contrast = 28;  ///< Fainter edges stay where they are.
  int polishes = 0;
  MatchSettings match;
  VoteSettings vote;
  SearchSettings search;
  PolishSettings polish;
  SmoothSettings smooth;
  BlankSettings blank;
  float doubtful_trust = 0.03F;  ///< In the last pass: with less, more sources must confirm.
  float merge_px = 2.4F;  ///< In the last pass: the sources' depths within this are averaged in.
};

}  // namespace epiloom::patchmatch
