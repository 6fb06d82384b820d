#pragma once

#include "epiloom/error.hpp"
#include "epiloom/stereo_pair.hpp"
#include "epiloom/work.hpp"

namespace epiloom {

/// The cameras of a rectified pair.
struct StereoRig {
  Pinhole<double> left;
  double baseline = 0;             ///< Positive. Depths have its unit.
  double disparity_offset_px = 0;  ///< The right camera's cx less the left one's.

  /// Along z. Infinite for `kNoDisparity`, and where the rays do not meet in front of the cameras.
  EPILOOM_HD float depth(float disparity_px) const {
    const double parallax_px = disparity_px + disparity_offset_px;
    if (disparity_px == kNoDisparity || parallax_px <= 0) return kNoDisparity;
    return static_cast<float>(left.fx_px * baseline / parallax_px);
  }
  Key key() const {
    return Key().add_each(
        std::array{left.fx_px, left.fy_px, left.cx_px, left.cy_px, baseline, disparity_offset_px});
  }
};

/// A lone pair, or a sequence.
struct StereoPairs {
  static constexpr std::string_view kPortType = "stereo_pairs";

  struct Frame {
    std::string name;  ///< Empty for a lone pair.
    Shape shape;
    int channels = 1;
    Pending<StereoPair> pair;
    std::optional<StereoRig> rig;
    bool from_colour_camera = false;  ///< Even if its images were turned grey.
    bool resampled = false;           ///< Its images are no longer those of its files.
  };
  std::vector<Frame> frames;
};

struct DisparityMaps {
  static constexpr std::string_view kPortType = "disparity_maps";

  std::vector<Pending<DisparityMap>> maps;  ///< For each frame.
  bool have_confidence = false;

  void require_one_per_frame(const StereoPairs& pairs) const {
    if (maps.size() != pairs.frames.size()) {
      throw InputError("the disparity maps belong to other pairs");
    }
  }
};

/// For each rectified pixel, where the original image shows it. Pixel centres are whole numbers.
struct RectificationMaps {
  Image<Vec2f> left;
  Image<Vec2f> right;

  auto parts() { return std::tie(left, right); }
};

/// What a calibration makes of the pairs of one rig.
struct Rectification {
  static constexpr std::string_view kPortType = "rectification";

  StereoRig rig;
  Shape shape;                      ///< Of the rectified images.
  Pending<RectificationMaps> maps;  ///< False if the images are rectified already.
};

}  // namespace epiloom
