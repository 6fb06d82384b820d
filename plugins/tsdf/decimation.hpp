#pragma once

#include "epiloom/mesh.hpp"

namespace epiloom::tsdf {

/// Collapses the edges that change the shape least, until about `fraction` of the triangles are
/// left. The vertices are some of the old ones. Both meshes are in the stream's memory.
TriangleMesh decimate(const Stream& stream, const TriangleMesh& mesh, double fraction);

}  // namespace epiloom::tsdf
