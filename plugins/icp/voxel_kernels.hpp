#pragma once

#include "cloud_matcher.hpp"

// Both clouds are sorted together by a Morton code, the source first. The voxels of any level are
// then runs of that order: on level 0 single points, and on level l cubes of 2^(l - 1) cells.

namespace epiloom::icp {

inline constexpr int kGridBits = 18;
inline constexpr int kVoxelLevels = kGridBits + 2;
inline constexpr int kCodeBits = 3 * kGridBits + 2;  ///< The cloud, "ignored", and the cell.
inline constexpr std::uint64_t kIgnored = (std::uint64_t{1} << (kCodeBits - 1)) - 1;

/// Two clouds as one list.
struct RawClouds {
  struct Cloud {
    const Vec3f* points;
    const Vec3f* normals;  ///< May be null.
    int count;
    Vec3f centre;  ///< Of the grid, and the origin of the averaged points.
  };
  Cloud source;
  Cloud target;

  EPILOOM_HD int count() const { return source.count + target.count; }
  EPILOOM_HD bool is_target(int index) const { return index >= source.count; }
  EPILOOM_HD Vec3f point(int index) const {
    return is_target(index) ? target.points[index - source.count] - target.centre
                            : source.points[index] - source.centre;
  }
  EPILOOM_HD Vec3f normal(int index) const {
    const Vec3f* normals = is_target(index) ? target.normals : source.normals;
    if (normals == nullptr) return Vec3f::Zero();
    const Vec3f normal = normals[is_target(index) ? index - source.count : index];
    return normal.squaredNorm() < INFINITY ? normal : Vec3f::Zero();
  }
};

/// Takes `each` points from either cloud, the source's first. It passes over those that are not
/// finite, and leaves NaN if its share has no other.
struct SamplePoints {
  RawClouds clouds;
  Vec3f* sample;
  int each;

  EPILOOM_HD void operator()(int item) const {
    const RawClouds::Cloud& cloud = item < each ? clouds.source : clouds.target;
    const auto border = [&](int share) { return int(std::int64_t{cloud.count} * share / each); };
    const int begin = border(item % each);
    const int size = border(item % each + 1) - begin;
    const unsigned start =
        unsigned(item % each) * 0x9E3779B1U >> 8U;  // Not in step with a grid's rows.
    Vec3f point = Vec3f::Constant(NAN);
    for (int i = 0; i < size && !(point.squaredNorm() < INFINITY); ++i)
      point = cloud.points[begin + (start + i) % size];
    sample[item] = point;
  }
};

struct FindCodes {
  RawClouds clouds;
  float cells_per_unit;
  std::uint64_t* codes;
  std::uint32_t* low_words;
  std::uint32_t* order;

  /// Two zeros before each bit.
  EPILOOM_HD static std::uint64_t spread(std::uint64_t bits) {
    bits = (bits | bits << 32U) & 0x001F00000000FFFFU;
    bits = (bits | bits << 16U) & 0x001F0000FF0000FFU;
    bits = (bits | bits << 8U) & 0x100F00F00F00F00FU;
    bits = (bits | bits << 4U) & 0x10C30C30C30C30C3U;
    return (bits | bits << 2U) & 0x1249249249249249U;
  }

  EPILOOM_HD void operator()(int index) const {
    constexpr int kHalf = 1 << (kGridBits - 1);
    const Vec3f cell = clouds.point(index) * cells_per_unit;
    std::uint64_t code = std::uint64_t{clouds.is_target(index) ? 1U : 0U} << (kCodeBits - 1);
    EPILOOM_FOR(axis, 3) {
      code |=
          fabsf(cell[axis]) < kHalf ? spread(int(floorf(cell[axis])) + kHalf) << axis : kIgnored;
    }
    codes[index] = code;
    low_words[index] = static_cast<std::uint32_t>(code);
    order[index] = index;
  }
};

struct GatherHighWords {
  const std::uint64_t* codes;
  const std::uint32_t* order;
  std::uint32_t* high_words;

  EPILOOM_HD void operator()(int place) const {
    high_words[place] = static_cast<std::uint32_t>(codes[order[place]] >> 32U);
  }
};

/// A point begins a voxel on all levels below its break, which is 0 if it is ignored.
struct FindBreaks {
  const std::uint64_t* codes;
  const std::uint32_t* order;
  std::uint8_t* breaks;

  EPILOOM_HD void operator()(int place) const {
    const std::uint64_t code = codes[order[place]];
    const int bits = place == 0 ? kCodeBits : bit_length(code ^ codes[order[place - 1]]);
    breaks[place] = (code & kIgnored) == kIgnored ? 0 : 1 + divide_up(bits, 3);
  }
};

/// The sorted points in chunks, each a team's. None holds points of both clouds.
struct Chunks {
  static constexpr int kSize = 512;

  const std::uint8_t* breaks;
  int source_points;
  int points;

  EPILOOM_HD int of_source() const { return divide_up(source_points, kSize); }
  int count() const { return of_source() + divide_up(points - source_points, kSize); }

  /// Calls `visit(place, break)` on all threads equally often.
  template <class Visit>
  EPILOOM_HD void for_each_point(int thread, int chunk, const Visit& visit) const {
    const bool is_source = chunk < of_source();
    const int begin = is_source ? chunk * kSize : source_points + (chunk - of_source()) * kSize;
    const int end = is_source ? source_points : points;
    EPILOOM_FOR(i, kSize / Team::kSize) {
      const int place = begin + i * Team::kSize + thread;
      visit(place, place < end ? breaks[place] : 0);
    }
  }
};

using VoxelCounts = Vector<kVoxelLevels, int>;

struct CountVoxels {
  Chunks chunks;
  VoxelCounts* counts;  ///< For each chunk.

  EPILOOM_HD void operator()(int thread, int chunk) const {
    VoxelCounts sums{};
    chunks.for_each_point(thread, chunk, [&](int, int levels) {
      EPILOOM_FOR(level, kVoxelLevels) sums[level] += level < levels ? 1 : 0;
    });
    sums.sum_over_team();
    if (thread == 0) counts[chunk] = sums;
  }
};

struct ListVoxels {
  Chunks chunks;
  int level;
  const int* first_voxels;  ///< Of each chunk.
  int* starts;

  EPILOOM_HD void operator()(int thread, int chunk) const {
    int next = first_voxels[chunk];
    chunks.for_each_point(thread, chunk, [&](int place, int levels) {
      const unsigned beginners = Team::vote(level < levels);
      if (level < levels) starts[next + bit_count(beginners & ~(~0U << thread))] = place;
      next += bit_count(beginners);
    });
  }
};

/// An item for each slot of one cloud's leaves. A crowded voxel takes an even choice of its points.
struct AverageVoxels {
  RawClouds clouds;
  const std::uint32_t* order;
  const int* starts;
  int end;  ///< Of the last voxel.
  SurfaceView surface;

  EPILOOM_HD void operator()(int voxel) const {
    constexpr int kMostPoints = 32;
    Leaf& leaf = surface.tree.leaves[voxel / kFan];
    if (voxel >= surface.tree.count)
      return leaf.set(voxel % kFan, Vec3f::Constant(float{kNowhere}));
    const int begin = starts[voxel];
    const int size = (voxel + 1 < surface.tree.count ? starts[voxel + 1] : end) - begin;
    const int stride = divide_up(size, kMostPoints);
    const Vec3f first = clouds.point(static_cast<int>(order[begin]));
    Vec3f offsets = Vec3f::Zero();
    Vec3f normals = Vec3f::Zero();
    for (int i = 0; i < size; i += stride) {
      const auto index = static_cast<int>(order[begin + i]);
      offsets += clouds.point(index) - first;
      const Vec3f normal = clouds.normal(index);
      normals += normals.dot(normal) < 0 ? Vec3f(-normal) : normal;
    }
    leaf.set(voxel % kFan, first + offsets / static_cast<float>(divide_up(size, stride)));
    surface.normals[voxel] = normals.normalized();
  }
};

}  // namespace epiloom::icp
