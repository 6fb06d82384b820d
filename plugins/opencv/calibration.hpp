#pragma once

#include <opencv2/core.hpp>

#include "epiloom/stereo_calibration.hpp"

// Matrices follow OpenCV: the centre of the top-left pixel is (0, 0). Failures are `InputError`s.

namespace epiloom::opencv {

/// A camera as it took its images, and how to turn it.
struct RawCamera {
  cv::Matx33d matrix;
  std::vector<double> distortion;
  cv::Matx33d rectified_from_raw;
};

struct Calibration {
  std::array<cv::Matx34d, 2> projections;       ///< Of the rectified left and right camera.
  Shape shape;                                  ///< Of the rectified images.
  std::optional<std::array<RawCamera, 2>> raw;  ///< None if the images are rectified already.
  bool is_fisheye = false;

  /// Refuses cameras that do not stand left and right of each other.
  StereoRig rig() const;
  /// The stream is on the CPU.
  RectificationMaps maps(const Stream& stream) const;
};

/// Refuses images of another size than the calibration states.
void require_size(Shape images, double width, double height);

struct TextFile {
  fs::path path;
  std::string text;
};

/// Each takes the size of the images that are to be matched.
Calibration parse_kitti(std::string_view text, Shape images, bool colour_cameras);
Calibration parse_middlebury(std::string_view text, Shape images);
/// From one or two `cv::FileStorage` files.
Calibration parse_storage(const std::vector<TextFile>& files, Shape images,
                          CalibrationOptions::LensKind lens);

}  // namespace epiloom::opencv
