#pragma once

#include "cube_cases.hpp"
#include "epiloom/mesh.hpp"
#include "leaves.hpp"

// Marching cubes on the dual grid: a cell joins the centres of the eight leaves around a corner of
// a voxel. Where levels meet, some of the eight are one leaf and the cell collapses to a wedge or a
// pyramid, so cells still share whole faces and the surface has no cracks.

namespace epiloom::tsdf {

/// Triangles in the high half and vertices in the low: one scan places both.
struct Counts {
  EPILOOM_HD static std::uint64_t of(unsigned triangles, unsigned vertices) {
    return std::uint64_t{triangles} << 32U | vertices;
  }
  EPILOOM_HD static std::uint32_t triangles(std::uint64_t counts) { return counts >> 32U; }
  EPILOOM_HD static std::uint32_t vertices(std::uint64_t counts) { return std::uint32_t(counts); }
};

/// A block has 9x9 lines of 9 corners. The counts of its first 64 lines also serve its rows.
inline constexpr int kLinesPerBlock = (kSide + 1) * (kSide + 1);

EPILOOM_HD int line_of_row(int row) {
  return row / kRowsPerBlock * kLinesPerBlock + row % kRowsPerBlock;
}

/// A vertex belongs to the finer of the two leaves that it lies between, or else to the lower.
struct VertexPlace {
  int row;
  RowMarks bit;
};

struct Cells : Leaves {
  const CubeCase* cases;
  std::uint64_t* counts;  ///< For each line. Once scanned, where its share of the mesh starts.

  /// The corners that are inside, for the cell whose lowest leaf is at `low`. It is 0 for a cell
  /// with an unusable leaf, and for one that belongs to another block: that of its first leaf of
  /// this level.
  EPILOOM_HD unsigned case_at(int index, const Block& block, const Vec3i& low) const {
    unsigned inside = 0;
    bool is_owned = false;
    EPILOOM_UNROLL
    for (unsigned corner = 0; corner < 8; ++corner) {
      const Leaf leaf = leaf_at(index, block, low + place_in_cube<2>(corner));
      if (!is_owned && leaf.levels_up == 0 && leaf.block != index) return 0;
      is_owned |= leaf.levels_up == 0;
      const unsigned state = marks_of(leaf);
      if ((state & kUsable) == 0) return 0;
      inside |= state / kInside << corner;
    }
    return inside;
  }

  /// Calls `visit(corners, voxel_size)` with the three `VertexPlace`s of each triangle of a line.
  template <class Visit>
  EPILOOM_HD void for_each_triangle(int line, Visit visit) const {
    const int index = line / kLinesPerBlock;
    const Block block = Block::of(keys[index]);
    for (int x = 0; x <= kSide; ++x) {
      const Vec3i low =
          place_in_cube<kSide + 1>(line % kLinesPerBlock * (kSide + 1) + x) - Vec3i::Ones();
      const auto place_of = [&](CubeEdge edge) {
        const Leaf lower = leaf_at(index, block, low + place_in_cube<2>(edge.low()));
        const Leaf upper = leaf_at(index, block, low + place_in_cube<2>(edge.high()));
        const bool is_lowers = lower.levels_up <= upper.levels_up;
        const Leaf owner = is_lowers ? lower : upper;
        return VertexPlace{owner.row(),
                           RowMarks{is_lowers ? 2U : 1U} << (owner.shift() + 2 * edge.axis())};
      };
      const CubeCase& cube = cases[case_at(index, block, low)];
      for (int i = 0; i < cube.count; ++i) {
        const auto [a, b, c] = cube.triangles[i];
        visit(std::array{place_of(a), place_of(b), place_of(c)}, grid.voxel_size(block.level));
      }
    }
  }
};

/// Counts each line's triangles, and marks their vertices.
struct CountTriangles : Cells {
  EPILOOM_HD void operator()(int line) const {
    unsigned triangles = 0;
    for_each_triangle(line, [&](const std::array<VertexPlace, 3>& corners, double) {
      ++triangles;
      for (const auto [row, bit] : corners) {
        if ((racing::load(marks[row]) & bit) == 0) racing::set_bits(marks[row], bit);
      }
    });
    counts[line] = Counts::of(triangles, 0);
  }
};

struct CountVertices : Cells {
  EPILOOM_HD void operator()(int row) const {
    counts[line_of_row(row)] += count_vertices(marks[row]);
  }
};

/// Normals are summed as integers, so that the order does not matter.
using NormalSum = Vec3i;
inline constexpr float kNormalScale = 1 << 20;

struct MakeVertices : Cells {
  static constexpr float kGrey = 190;
  static constexpr float kLeastStep = 1e-3F;  ///< Keeps vertices apart where a distance is 0.

  MeshVertex* vertices;  ///< From the grid's origin, and without normals.
  NormalSum* normal_sums;

  EPILOOM_HD void operator()(int row) const {
    const int index = row / kRowsPerBlock;
    const Block block = Block::of(keys[index]);
    std::uint32_t vertex = Counts::vertices(counts[line_of_row(row)]);
    for (RowMarks left = marks[row] & kFacesOfRow; left != 0; left &= left - 1, ++vertex) {
      const int bit =
          unsigned(left) != 0 ? lowest_bit(unsigned(left)) : 32 + lowest_bit(unsigned(left >> 32U));
      const int voxel = row % kRowsPerBlock * kSide + bit / 8;
      const Vec3i place = place_in_cube(voxel);
      const Vec3i step = place_in_cube<2>(1U << (bit % 8 / 2)) * (bit % 2 == 0 ? -1 : 1);
      const Leaf leaf = leaf_at(index, block, place + step);
      const Voxel own = voxels(voxel, index);
      const Voxel other = voxels(leaf.voxel, leaf.block);
      const float way =
          clamp(own.distance / (own.distance - other.distance), kLeastStep, 1 - kLeastStep);
      const Vec3d from = grid.centre_of(block.first_voxel() + place, block.level);
      const Vec3d to = grid.centre_of(leaf.at, block.level + leaf.levels_up);

      const float blend = own.has_color == other.has_color ? way : float(other.has_color);
      const Vec3f rgb = (1 - blend) * own.rgb() + blend * other.rgb();
      vertices[vertex] = {
          from + double(way) * (to - from), Vec3f::Zero(),
          Color::from(own.has_color || other.has_color ? rgb : Vec3f::Constant(float(kGrey)))};
      normal_sums[vertex] =
          step * (own.distance < 0 ? 1 : -1);  // Should its triangles have no area.
    }
  }
};

struct MakeTriangles : Cells {
  const MeshVertex* vertices;
  MeshTriangle* triangles;
  NormalSum* normal_sums;

  EPILOOM_HD std::uint32_t vertex_at(const VertexPlace& place) const {
    return Counts::vertices(counts[line_of_row(place.row)]) +
           count_vertices(marks[place.row] & (place.bit - 1));
  }

  EPILOOM_HD void operator()(int line) const {
    std::uint32_t next = Counts::triangles(counts[line]);
    if (next == Counts::triangles(counts[line + 1])) return;
    for_each_triangle(line, [&](const std::array<VertexPlace, 3>& corners, double voxel_size) {
      const MeshTriangle triangle{vertex_at(corners[0]), vertex_at(corners[1]),
                                  vertex_at(corners[2])};
      triangles[next++] = triangle;
      const auto side = [&](int corner) -> Vec3f {
        const Vec3d span = vertices[triangle[corner]].position - vertices[triangle[0]].position;
        return span.cast<float>() / float(voxel_size);
      };
      const Vec3f area = side(1).cross(side(2));
      const NormalSum part = (area * (kNormalScale / max(area.norm(), 1.F))).cast<int>();
      for (const std::uint32_t vertex : triangle) {
        for (int axis = 0; axis < 3; ++axis) racing::add(normal_sums[vertex][axis], part[axis]);
      }
    });
  }
};

}  // namespace epiloom::tsdf
