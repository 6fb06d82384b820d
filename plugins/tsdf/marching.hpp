#pragma once

#include "epiloom/mesh.hpp"
#include "volume.hpp"

namespace epiloom::tsdf {

struct SurfaceRules {
  int min_views;
  int min_piece_triangles;
};

struct MarchedSurface {
  TriangleMesh mesh;
  int dropped_vertices = 0;  ///< With the small pieces.
};

/// Both are in the stream's memory. The mesh may be empty.
MarchedSurface march(const Stream& stream, const VoxelBlocks& volume, const SurfaceRules& rules);

}  // namespace epiloom::tsdf
