#pragma once

#include "voxels.hpp"

// The sizes that ICP takes from the clouds themselves.

namespace epiloom::icp {

/// The smaller cloud decides both.
struct WorkingFrame {
  RawClouds clouds;  ///< Their centres meet under the initial transform.
  double radius;     ///< Holds nine tenths of its points.
};

/// Throws `InputError` for a cloud without a finite point.
WorkingFrame find_working_frame(const Stream& stream, const PointCloud& source,
                                const PointCloud& target, const Rigid3d& initial);

/// Small enough for a `voxel_size` to be a power of two of them.
double cell_size_for(double radius, std::optional<double> voxel_size);

struct Resolution {
  int level;
  double voxel_size;  ///< 0 if no points are merged.
  double spacing;     ///< A little more than the distance between the target's points.
};

Resolution choose_resolution(const VoxelOrder& order, double cell_size,
                             std::optional<double> voxel_size);

}  // namespace epiloom::icp
