#pragma once

#include <optional>

#include "survey_files.hpp"

namespace epiloom::geo {

/// Longitude and latitude on WGS 84, and the height in metres or NaN, from a JPEG file's GPS tags.
std::optional<Vec3d> exif_position(const fs::path& photo);

}  // namespace epiloom::geo
