#pragma once

#include <array>

#include "epiloom/work.hpp"

namespace epiloom {

struct MeshVertex {
  Vec3d position;  ///< In the world.
  Vec3f normal;    ///< Unit, towards the cameras' side.
  Color color;
};

/// Indices of vertices, anticlockwise as seen from the cameras' side.
using MeshTriangle = std::array<std::uint32_t, 3>;

struct TriangleMesh {
  Array<MeshVertex> vertices;
  Array<MeshTriangle> triangles;

  auto parts() { return std::tie(vertices, triangles); }
};

struct Mesh {
  static constexpr std::string_view kPortType = "mesh";

  Pending<TriangleMesh> surface;
  std::size_t expected_bytes = 0;
};

}  // namespace epiloom
