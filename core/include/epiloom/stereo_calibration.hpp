#pragma once

#include "epiloom/options.hpp"
#include "epiloom/stereo_collections.hpp"

// What the stage that finds a stereo calibration shares with the one that reads it.

namespace epiloom {

enum class CalibrationFormat : std::uint8_t { opencv, kitti, middlebury };

/// By a word that only that format has.
inline std::optional<CalibrationFormat> calibration_format(std::string_view text) {
  const auto has = [&](const char* word) { return text.find(word) != std::string_view::npos; };
  if (has("opencv-matrix")) return CalibrationFormat::opencv;
  if (has("P_rect_0") || (has("P0:") && has("P1:")) || (has("P2:") && has("P3:"))) {
    return CalibrationFormat::kitti;
  }
  if (has("cam0") && has("cam1") && has("baseline")) return CalibrationFormat::middlebury;
  return std::nullopt;
}

/// What calibration files leave unsaid.
struct CalibrationOptions {
  enum class LensKind : std::uint8_t { automatic, pinhole, fisheye };
  enum class KittiCameras : std::uint8_t { automatic, grey, colour };
  static inline const std::vector<std::string> kLensNames{"auto", "pinhole", "fisheye"};
  static inline const std::vector<std::string> kKittiCameraNames{"auto", "grey", "colour"};

  LensKind lens = LensKind::automatic;
  KittiCameras kitti_cameras = KittiCameras::automatic;

  static auto fields() {
    using O = CalibrationOptions;
    return std::tuple{
        Field{"lens", &O::lens, kLensNames,
              "The model of an OpenCV calibration. Four distortion coefficients need it set."},
        Field{"kitti_cameras", &O::kitti_cameras, kKittiCameraNames,
              "KITTI's cameras 0 and 1, or 2 and 3. auto goes by the images."}};
  }
};

}  // namespace epiloom
