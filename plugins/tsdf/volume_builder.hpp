#pragma once

#include <optional>

#include "samples.hpp"
#include "volume.hpp"

namespace epiloom::tsdf {

struct VolumeSettings {
  std::optional<double> voxel_size;
  double voxel_pixels = 4;
  double truncation = 3;
  std::optional<double> max_gigabytes;
};

struct PlacedSamples {
  Pinhole<double> camera;
  Rigid3d world_from_camera;
  Image<Sample> samples;
  bool has_color = false;
};

/// A volume while it grows. Calls come one at a time, on any streams of one back end, each after
/// the stream of the one before was synchronised. A batch has up to 32 images.
class VolumeBuilder {
 public:
  explicit VolumeBuilder(const VolumeSettings& settings) : settings_(settings) {}

  /// Adds blocks around the batch's surfaces. Throws `InputError` past the limit of memory.
  void claim(const Stream& stream, std::span<const PlacedSamples> batch);
  /// Averages the batch into all blocks claimed so far.
  void integrate(const Stream& stream, std::span<const PlacedSamples> batch);
  /// Hands over the volume, and keeps nothing.
  VoxelBlocks finish(const Stream& stream);

 private:
  void grow_table(const Stream& stream);
  void list_claimed_blocks(const Stream& stream, int count);
  void start_claimed_blocks(const Stream& stream);
  int max_blocks(const Stream& stream) const;
  void require_room(const Stream& stream, int blocks) const;

  VolumeSettings settings_;
  VolumeInfo info_;
  VoxelBlocks room_;  ///< With more keys and rows than are in use.
  int claimed_ = 0;
  int started_ = 0;
};

}  // namespace epiloom::tsdf
