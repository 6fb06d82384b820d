#pragma once

#include "epiloom/stereo_pair.hpp"

namespace epiloom {
inline namespace scenes {

/// A textured, slanted background behind a slanted rectangle in the middle of the left image.
struct StereoScene {
  Shape shape{240, 160};
  int channels = 1;
  std::uint32_t seed = 1;
  double background_px = 8;   ///< Its disparity at the centre of the left image.
  double foreground_px = 20;  ///< The same; larger than the background's.
  double slant_px = 4;        ///< By how much disparities change across the width, and the height.
  double foreground_side = 0.4;  ///< As a share of the image's; 0 for no foreground.
  double row_offset_px = 0;      ///< Of the right image, which is then not rectified.
  double noise = 1;              ///< The most grey levels that it adds or takes.
};

/// In host memory.
struct SyntheticPair {
  StereoPair pair;
  Image<float> truth;           ///< Exact, for every left pixel.
  Image<std::uint8_t> visible;  ///< 1 where the right image shows that point too.

  /// The share of the visible pixels whose disparity is valid and within `tolerance_px`.
  double share_right(const Image<float>& disparity, double tolerance_px = 1) const;
};

SyntheticPair make_stereo_pair(const StereoScene& scene = {});

/// Smooth noise from 0 to 255, with detail from 2 to 20 units.
double texture_at(std::uint32_t seed, double x, double y);

}  // namespace scenes
}  // namespace epiloom
