#pragma once

#include "epiloom/image.hpp"
#include "tum_lists.hpp"

// Failures are `InputError`s that name the file.

namespace epiloom::io {

/// The file that adds `.png` or `.pfm` to `stem`; empty if there is none.
fs::path find_true_map(const fs::path& stem);
/// Infinite where unknown. A 16-bit PNG file holds the values times `png_scale`, and 0 for unknown.
Image<float> read_true_map(const Stream& stream, const fs::path& path, double png_scale);

struct TimedPose {
  double seconds = 0;
  Rigid3d world_from_camera;
};

/// In order of time.
std::vector<TimedPose> read_tum_poses(const fs::path& path);

}  // namespace epiloom::io
