#pragma once

#include "blocks.hpp"
#include "epiloom/work.hpp"

namespace epiloom::tsdf {

struct alignas(16) Voxel {
  static constexpr float kColorScale = 256;

  float distance;  ///< To the surface, in world units; negative behind it.
  float weight;
  std::uint16_t red, green, blue;  ///< Times `kColorScale`.
  std::uint8_t views;              ///< That saw a surface near it, up to 255.
  bool has_color;

  /// From 0 to 255.
  EPILOOM_HD Vec3f rgb() const { return Vec3f(red, green, blue) / float{kColorScale}; }
};

struct VolumeInfo {
  Grid grid;
  int views = 0;  ///< That went into it.
};

struct VoxelBlocks {
  Array<VolumeInfo> info;  ///< One.
  Array<BlockKey> keys;
  Image<Voxel> voxels;  ///< A row for each key.
  Array<TableEntry> table;

  auto parts() { return std::tie(info, keys, voxels, table); }
};

inline BlockTable table_in(const Array<TableEntry>& entries) {
  return {entries.writable().data, unsigned(entries.width())};
}

/// A truncated signed distance field with colour.
struct Volume {
  static constexpr std::string_view kPortType = "volume";

  Pending<VoxelBlocks> blocks;
  std::size_t expected_bytes = 0;
  std::size_t image_pixels = 0;  ///< Of its largest image.
};

}  // namespace epiloom::tsdf
