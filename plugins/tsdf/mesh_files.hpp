#pragma once

#include "epiloom/mesh.hpp"

// For meshes in host memory.

namespace epiloom::tsdf {

/// Binary, with double coordinates where floats would show.
void write_ply(const TriangleMesh& mesh, OutputFile& file);
/// Float coordinates from the mesh's centre, which is its node's translation.
void write_glb(const TriangleMesh& mesh, OutputFile& file);

}  // namespace epiloom::tsdf
