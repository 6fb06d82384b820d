#pragma once

#include "epiloom/disjoint_sets.hpp"
#include "marching_kernels.hpp"

// Drops the small pieces of a mesh, and the triangles that collapsed with their cells.

namespace epiloom::tsdf {

struct Pieces {
  ImageView<const MeshVertex> vertices;
  ImageView<const MeshTriangle> triangles;
  SetNode* sets;                ///< For each vertex. A size stops growing at `min_triangles`.
  std::uint32_t min_triangles;  ///< At least 1.

  EPILOOM_HD bool is_proper(int index) const {
    const auto [a, b, c] = triangles[index];
    return a != b && b != c && c != a;
  }
  EPILOOM_HD std::uint32_t& size_of_piece(std::uint32_t vertex) const {
    return sets[find_root(sets, vertex)].size;
  }
};

struct StartPieces : Pieces {
  EPILOOM_HD void operator()(int vertex) const { sets[vertex] = {std::uint32_t(vertex), 0}; }
};

struct JoinPieces : Pieces {
  EPILOOM_HD void operator()(int index) const {
    if (!is_proper(index)) return;
    join_sets(sets, triangles[index][0], triangles[index][1]);
    join_sets(sets, triangles[index][0], triangles[index][2]);
  }
};

struct MeasurePieces : Pieces {
  EPILOOM_HD void operator()(int index) const {
    if (!is_proper(index)) return;
    std::uint32_t& size = size_of_piece(triangles[index][0]);
    if (racing::load(size) < min_triangles) racing::add(size, 1U);
  }
};

/// Says for each index whether its triangle stays, and whether its vertex does.
struct CountKept : Pieces {
  std::uint64_t* counts;

  EPILOOM_HD void operator()(int index) const {
    counts[index] = Counts::of(index < triangles.width && is_proper(index) &&
                                   size_of_piece(triangles[index][0]) >= min_triangles,
                               index < vertices.width && size_of_piece(index) >= min_triangles);
  }
};

struct CopyKept : Pieces {
  const std::uint64_t* starts;  ///< The counts, scanned; one more than there are indices.
  const NormalSum* normal_sums;
  Vec3d origin;
  MeshVertex* kept_vertices;
  MeshTriangle* kept_triangles;

  EPILOOM_HD void operator()(int index) const {
    const std::uint64_t start = starts[index];
    const std::uint64_t kept = starts[index + 1] - start;
    if (Counts::vertices(kept) != 0) {
      const Vec3f sum = normal_sums[index].cast<float>();
      kept_vertices[Counts::vertices(start)] = {
          origin + vertices[index].position,
          sum.squaredNorm() > 0 ? Vec3f(sum / sum.norm()) : Vec3f(0, 0, 1), vertices[index].color};
    }
    if (Counts::triangles(kept) == 0) return;
    for (int corner = 0; corner < 3; ++corner) {
      kept_triangles[Counts::triangles(start)][corner] =
          Counts::vertices(starts[triangles[index][corner]]);
    }
  }
};

}  // namespace epiloom::tsdf
