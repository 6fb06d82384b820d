#pragma once

#include <fmt/format.h>

#include "epiloom/geometry.hpp"

namespace epiloom::io {

/// Whether floats would show in points at this distance from an origin: as steps over a millimetre,
/// if the unit is the metre, or over a hundred-thousandth of the distance.
inline bool floats_would_show(const Vec3d& origin, double distance) {
  constexpr double kFloatStep = 0x1p-23;
  return (origin.cwiseAbs().maxCoeff() + distance) * kFloatStep > min(1e-3, 1e-5 * distance);
}

struct PlyVertices {
  std::uint64_t count = 0;
  bool doubles = false;
  bool normals = false;
  bool colors = false;
};

inline std::string ply_header(const PlyVertices& vertices) {
  return fmt::format(
      "ply\nformat binary_little_endian 1.0\nelement vertex {0}\n"
      "property {1} x\nproperty {1} y\nproperty {1} z\n{2}{3}end_header\n",
      vertices.count, vertices.doubles ? "double" : "float",
      vertices.normals ? "property float nx\nproperty float ny\nproperty float nz\n" : "",
      vertices.colors ? "property uchar red\nproperty uchar green\nproperty uchar blue\n" : "");
}

}  // namespace epiloom::io
