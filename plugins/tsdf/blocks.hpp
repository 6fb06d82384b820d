#pragma once

#include "epiloom/geometry.hpp"
#include "epiloom/racing.hpp"

// Space is cut into blocks of 8x8x8 voxels, at levels that each double the voxels' size. A hash
// table finds the blocks that exist.

namespace epiloom::tsdf {

using Vec3i = Vec3<int>;
using BlockKey = racing::Word64;

inline constexpr int kSide = 8;
inline constexpr int kBlockVoxels = kSide * kSide * kSide;
inline constexpr int kLevels = 63;

/// A voxel's place in its block: x fastest.
EPILOOM_HD int voxel_index(const Vec3i& at) { return (at.z() * kSide + at.y()) * kSide + at.x(); }
/// The inverse, for a cube of any side.
template <int kCubeSide = kSide>
EPILOOM_HD Vec3i place_in_cube(unsigned index) {
  return Vec3i(index % kCubeSide, index / kCubeSide % kCubeSide, index / square(kCubeSide));
}
/// The cell, so many levels up, that holds this one.
EPILOOM_HD Vec3i coarsened(const Vec3i& at, int levels) {
  const int shift = min(levels, 31);
  return {at.x() >> shift, at.y() >> shift, at.z() >> shift};
}

struct Block {
  static constexpr unsigned kBits = 19;
  static constexpr int kReach = 1 << (kBits - 1);  ///< Coordinates lie strictly within ± this.

  int level;
  Vec3i at;

  EPILOOM_HD BlockKey key() const {
    const auto field = [](int coordinate) { return BlockKey(unsigned(coordinate + kReach)); };
    return BlockKey(level) << 3 * kBits | field(at.z()) << 2 * kBits | field(at.y()) << kBits |
           field(at.x());
  }
  EPILOOM_HD static Block of(BlockKey key) {
    const auto field = [&](unsigned axis) {
      return int(key >> axis * kBits & (2 * kReach - 1)) - kReach;
    };
    return {int(key >> 3 * kBits), {field(0), field(1), field(2)}};
  }
  EPILOOM_HD Block ancestor(int levels) const { return {level + levels, coarsened(at, levels)}; }
  /// Counted from the grid's origin, in voxels of its level.
  EPILOOM_HD Vec3i first_voxel() const { return at * int{kSide}; }
};

/// Where the blocks lie in the world.
struct Grid {
  Vec3d origin = Vec3d::Zero();
  double finest_voxel = 0;  ///< The side of a voxel of level 0.
  int coarsest_level = 0;   ///< Of the blocks that exist.

  EPILOOM_HD double voxel_size(int level) const {
    return finest_voxel * double(std::uint64_t{1} << unsigned(level));
  }
  /// From the origin.
  EPILOOM_HD Vec3d centre_of(const Vec3i& voxel, int level) const {
    return (voxel.cast<double>() + Vec3d::Constant(0.5)) * voxel_size(level);
  }
};

struct TableEntry {
  static constexpr BlockKey kEmpty = ~BlockKey{0};

  BlockKey key;
  std::int64_t block;  ///< Its index in the volume; -1 in an entry that is empty or only claimed.
};

/// A block that holds another, or is it.
struct Holder {
  int block = -1;  ///< -1 if there is none.
  int levels_up = 0;
};

/// Open addressing. Its size is a power of two, and all its bits start set.
struct BlockTable {
  TableEntry* entries;
  unsigned size;

  EPILOOM_HD TableEntry& probe(BlockKey key, unsigned step) const {
    const BlockKey mixed = (key ^ key >> 29U) * 0x9E3779B97F4A7C15;
    return entries[(unsigned(mixed >> 35U) + step) & (size - 1)];
  }
  /// -1 if the block does not exist.
  EPILOOM_HD int find(const Block& block) const {
    const BlockKey key = block.key();
    for (unsigned step = 0;; ++step) {
      const TableEntry& entry = probe(key, step);
      if (entry.key == key || entry.key == TableEntry::kEmpty) return int(entry.block);
    }
  }
  /// The finest of the first `blocks` blocks that holds this one.
  EPILOOM_HD Holder find_holder(const Block& block, const Grid& grid, int blocks) const {
    for (int up = 0; block.level + up <= grid.coarsest_level; ++up) {
      const int found = find(block.ancestor(up));
      if (found >= 0 && found < blocks) return {found, up};
    }
    return {};
  }

  struct Insertion {
    TableEntry* entry;  ///< Null if there was no room within `max_steps`.
    bool is_new;
  };
  EPILOOM_HD Insertion insert(BlockKey key, unsigned max_steps) const {
    for (unsigned step = 0; step < max_steps; ++step) {
      TableEntry& entry = probe(key, step);
      BlockKey held = racing::load(entry.key);
      if (held == TableEntry::kEmpty) held = racing::replace(entry.key, held, key);
      if (held == key || held == TableEntry::kEmpty) return {&entry, held != key};
    }
    return {nullptr, false};
  }
};

}  // namespace epiloom::tsdf
