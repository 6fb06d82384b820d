#include "decimation.hpp"

#include <meshoptimizer.h>

#include "local_positions.hpp"

namespace epiloom::tsdf {

TriangleMesh decimate(const Stream& stream, const TriangleMesh& mesh, double fraction) {
  constexpr float kMaxError = 0.01F;  // Of the mesh's extent.
  const TriangleMesh full{mesh.vertices.on_host(stream), mesh.triangles.on_host(stream)};
  const std::vector<Vec3f> positions = positions_from(bounds_of(full).center(), full);
  std::vector<MeshTriangle> triangles(full.triangles.width());
  std::uint32_t* const indices = triangles.front().data();
  const std::size_t count = meshopt_simplify(
      indices, full.triangles.view()[0].data(), 3 * triangles.size(), positions.front().data(),
      positions.size(), sizeof(Vec3f),
      3 * std::size_t(std::ceil(fraction * double(triangles.size()))), kMaxError, 0, nullptr);
  triangles.resize(count / 3);
  std::vector<MeshVertex> vertices(positions.size());
  vertices.resize(meshopt_optimizeVertexFetch(vertices.data(), indices, count,
                                              full.vertices.view().data, vertices.size(),
                                              sizeof(MeshVertex)));
  return {Array<MeshVertex>::copy_of(stream, vertices),
          Array<MeshTriangle>::copy_of(stream, triangles)};
}

}  // namespace epiloom::tsdf
