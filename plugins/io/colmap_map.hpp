#pragma once

#include "epiloom/files.hpp"
#include "epiloom/image.hpp"

// COLMAP's depth and normal maps: "WIDTH&HEIGHT&PLANES&", then the floats as `Image` holds them.

namespace epiloom::io {

/// Checks the header against the file's length. Throws `InputError`.
Shape read_map_shape(const fs::path& path);
/// `stream` is on the CPU.
Image<float> read_map(const Stream& stream, const fs::path& path);

std::string map_header(Shape shape);

}  // namespace epiloom::io
