#pragma once

#include <vector>

#include "epiloom/mesh.hpp"

namespace epiloom::tsdf {

/// Of a mesh in host memory.
inline Eigen::AlignedBox3d bounds_of(const TriangleMesh& mesh) {
  Eigen::AlignedBox3d box;
  for (const MeshVertex& vertex : mesh.vertices.values()) box.extend(vertex.position);
  return box;
}

inline std::vector<Vec3f> positions_from(const Vec3d& origin, const TriangleMesh& mesh) {
  std::vector<Vec3f> positions;
  positions.reserve(mesh.vertices.width());
  for (const MeshVertex& vertex : mesh.vertices.values()) {
    positions.emplace_back((vertex.position - origin).cast<float>());
  }
  return positions;
}

}  // namespace epiloom::tsdf
