#pragma once

#include <optional>

#include "epiloom/items.hpp"
#include "epiloom/registration.hpp"
#include "voxel_kernels.hpp"

namespace epiloom::icp {

/// One cloud's voxel averages, in a search tree.
class Surface {
 public:
  Surface(const Stream& stream, int count);

  const SurfaceView& view() const { return view_; }
  int count() const { return view_.tree.count; }

 private:
  List<Leaf> leaves_;
  List<Boxes> nodes_;
  List<Vec3f> normals_;
  SurfaceView view_;
};

/// Two clouds, sorted into the voxels of every level.
class VoxelOrder {
 public:
  /// Ignores the points more than 2^(`kGridBits` - 1) cells from their cloud's centre.
  VoxelOrder(const Stream& stream, const RawClouds& clouds, double cell_size);

  const VoxelCounts& source_counts() const { return counts_[0]; }
  const VoxelCounts& target_counts() const { return counts_[1]; }
  /// Of the source and the target; neither may be empty.
  std::array<Surface, 2> average(const Stream& stream, int level) const;

 private:
  Chunks chunks() const { return {breaks_, clouds_.source.count, clouds_.count()}; }

  RawClouds clouds_;
  List<std::uint32_t> order_;
  List<std::uint8_t> breaks_;
  std::vector<VoxelCounts> by_chunk_;
  std::array<VoxelCounts, 2> counts_{};
};

}  // namespace epiloom::icp
