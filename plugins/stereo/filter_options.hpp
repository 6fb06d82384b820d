#pragma once

#include "epiloom/stereo_matcher.hpp"

namespace epiloom::stereo {

/// What both matchers do with their winners.
struct FilterOptions : StereoOptions {
  int uniqueness = 5;
  bool subpixel = true;
  bool left_right_check = true;
  int left_right_max_difference = 1;
  bool median = true;
  int speckle_size = 100;
  double speckle_range = 1;
  bool confidence = false;

  static auto fields() {
    using O = FilterOptions;
    return std::tuple_cat(
        StereoOptions::fields(),
        std::tuple{Field{"uniqueness", &O::uniqueness, 0, 99,
                         "The percentage by which a match must beat all but its two neighbours."},
                   Field{"subpixel", &O::subpixel, "Refine disparities to 1/32 pixel."},
                   Field{"left_right_check", &O::left_right_check,
                         "Drop a match if a better one has its right pixel, as at occlusions."},
                   Field{"left_right_max_difference", &O::left_right_max_difference, 0,
                         DisparityRange::kMaxCount, "How far those two may differ, in pixels."},
                   Field{"median", &O::median, "Apply a 3x3 median, which also fills small gaps."},
                   Field{"speckle_size", &O::speckle_size, 0, 1e6,
                         "Drop regions of up to this many pixels."},
                   Field{"speckle_range", &O::speckle_range, 0, DisparityRange::kMaxCount,
                         "The largest step in disparity within a region."},
                   Field{"confidence", &O::confidence,
                         "Also give each match's margin over its best rival."}});
  }
};

}  // namespace epiloom::stereo
