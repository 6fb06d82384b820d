#pragma once

#include <vector>

#include "epiloom/files.hpp"
#include "epiloom/geometry.hpp"

// OpenDroneMap's geo.txt and gcp_list.txt.

namespace epiloom::geo {

/// Where a photo was taken, or a control point that it shows.
struct SurveyRow {
  std::string image;
  Vec3d position;  ///< East or longitude, north or latitude, and height: NaN if unknown.
  Vec2d accuracy_m = Vec2d::Zero();  ///< Of a photo: horizontal and vertical; 0 if unknown.
  Vec2d pixel = Vec2d::Zero();       ///< Of a point. The top-left pixel's centre is (0.5, 0.5).
  std::string label;                 ///< Of a point; may be empty.
};

struct SurveyFile {
  std::string source;  ///< For messages.
  std::string system;  ///< The coordinate system, as typed.
  std::vector<SurveyRow> rows;
};

/// These throw `InputError`.
SurveyFile read_photo_positions(const fs::path& path);
SurveyFile read_control_points(const fs::path& path);

}  // namespace epiloom::geo
