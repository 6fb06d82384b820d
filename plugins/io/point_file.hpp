#pragma once

#include "epiloom/registration.hpp"

// Point clouds in PLY and PCD files. Streams are on the CPU.

namespace epiloom::io {

struct PointFile {
  Vec3d origin;
  PointData data;           ///< At least one point, and every number finite.
  std::size_t dropped = 0;  ///< Points that were not finite.
};

/// The content decides the format. Throws `InputError`.
PointFile decode_points(const Stream& stream, std::string_view content);
/// As binary PLY, with double coordinates where floats would lose precision.
void write_points(const Vec3d& origin, const PointData& data, OutputFile& file);

}  // namespace epiloom::io
