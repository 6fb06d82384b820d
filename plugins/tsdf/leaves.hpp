#pragma once

#include "epiloom/items.hpp"
#include "epiloom/small_math.hpp"
#include "volume.hpp"

// Where blocks overlap, the finest counts. Its voxels are the leaves: they don't overlap, and the
// surface is made from them alone.

namespace epiloom::tsdf {

/// A byte for each voxel, and a word for each row of a block. Bits 0 to 5 are set for the faces
/// beyond which the voxel owns a vertex: -x, +x, -y and so on.
using RowMarks = racing::Word64;
inline constexpr unsigned kUsable = 0x40;
inline constexpr unsigned kInside = 0x80;
inline constexpr RowMarks kFacesOfRow = 0x3F3F3F3F3F3F3F3F;
inline constexpr int kRowsPerBlock = kSide * kSide;
inline constexpr int kNeighbours = 27;

EPILOOM_HD int count_vertices(RowMarks marks) {
  const RowMarks faces = marks & kFacesOfRow;
  return bit_count(unsigned(faces)) + bit_count(unsigned(faces >> 32U));
}

struct Leaf {
  int block;  ///< -1 if there is none.
  int voxel;
  int levels_up;  ///< From the block that it was looked up from.
  Vec3i at;       ///< From the grid's origin, in voxels of its own level.

  EPILOOM_HD int row() const { return block * kRowsPerBlock + voxel / kSide; }
  EPILOOM_HD unsigned shift() const { return 8 * (unsigned(voxel) % kSide); }
};

struct Leaves {
  Grid grid;
  const BlockKey* keys;
  ImageView<const Voxel> voxels;
  Holder* neighbours;  ///< For each block, of the 3x3x3 places around it.
  RowMarks* marks;

  /// The voxel of this level or a coarser one at `place`, from -1 to 8 in the block at `index`.
  EPILOOM_HD Leaf leaf_at(int index, const Block& block, const Vec3i& place) const {
    const Vec3i side = coarsened(place, 3) + Vec3i::Ones();
    const Holder holder =
        neighbours[index * kNeighbours + (side.z() * 3 + side.y()) * 3 + side.x()];
    const Vec3i at = coarsened(block.first_voxel() + place, holder.levels_up);
    return {holder.block, voxel_index(at - coarsened(at, 3) * int{kSide}), holder.levels_up, at};
  }
  EPILOOM_HD unsigned marks_of(const Leaf& leaf) const {
    return leaf.block < 0 ? 0 : unsigned(racing::load(marks[leaf.row()]) >> leaf.shift()) & 0xFFU;
  }
};

/// Marks the voxels that enough views saw, and which of them are behind the surface.
struct MarkVoxels : Leaves {
  int min_views;

  EPILOOM_HD void operator()(int row) const {
    RowMarks word = 0;
    for (unsigned x = 0; x < kSide; ++x) {
      const Voxel voxel = voxels[std::ptrdiff_t{row} * kSide + x];
      if (voxel.views < min_views) continue;
      word |= RowMarks(kUsable | (voxel.distance < 0 ? kInside : 0)) << 8 * x;
    }
    marks[row] = word;
  }
};

struct FindNeighbours : Leaves {
  BlockTable table;

  EPILOOM_HD void operator()(int item) const {
    Block block = Block::of(keys[item / kNeighbours]);
    block.at += place_in_cube<3>(item % kNeighbours) - Vec3i::Ones();
    neighbours[item] = table.find_holder(block, grid, voxels.height);
  }
};

/// Unmarks the coarser voxels that a block overlaps.
struct HideCovered : Leaves {
  BlockTable table;

  EPILOOM_HD void operator()(int index) const {
    const Block block = Block::of(keys[index]);
    for (int up = 1; block.level + up <= grid.coarsest_level; ++up) {
      const Block ancestor = block.ancestor(up);
      const int found = table.find(ancestor);
      if (found < 0) continue;
      const Vec3i first = coarsened(block.first_voxel(), up) - ancestor.first_voxel();
      const int side = kSide >> min(up, 3);
      auto* const bytes = reinterpret_cast<std::uint8_t*>(marks + found * kRowsPerBlock);
      for (int i = 0; i < side * side * side; ++i) {
        const Vec3i place(i % side, i / side % side, i / (side * side));
        racing::store(bytes[voxel_index(first + place)], std::uint8_t{0});
      }
    }
  }
};

}  // namespace epiloom::tsdf
