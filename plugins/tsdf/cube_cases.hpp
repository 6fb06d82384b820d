#pragma once

#include <array>
#include <cstdint>

#include "epiloom/host_device.hpp"

namespace epiloom::tsdf {

/// The corners of a cube are numbered x + 2 y + 4 z.
struct CubeEdge {
  std::uint8_t code;  ///< 8 times its axis, plus its lower corner.

  EPILOOM_HD unsigned axis() const { return code / 8U; }
  EPILOOM_HD unsigned low() const { return code % 8U; }
  EPILOOM_HD unsigned high() const { return low() | 1U << axis(); }
};

/// The surface in a cube, with a vertex on each edge that it crosses.
struct CubeCase {
  std::uint8_t count;
  std::array<std::array<CubeEdge, 3>, 5> triangles;  ///< Anticlockwise as seen from outside.
};

/// Indexed by a bit for each corner that is inside. What a case does on a face depends on that
/// face's corners alone, so neighbouring cubes always fit.
const std::array<CubeCase, 256>& cube_cases();

}  // namespace epiloom::tsdf
