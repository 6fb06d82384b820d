#include "volume_builder.hpp"

#include <fmt/format.h>

#include <utility>

#include "epiloom/error.hpp"
#include "integration_kernels.hpp"
#include "transfers.hpp"

namespace epiloom::tsdf {
namespace {

constexpr int kFirstCapacity = 1 << 14;
constexpr int kEntriesPerKey = 4;
constexpr int kMostBlocks = 1 << 22;  // So that voxels can be counted in 32 bits.
constexpr double kBlockGigabytes = 1e-9 * kBlockVoxels * sizeof(Voxel);

const Vec3d& anchor_of(std::span<const PlacedSamples> batch) {
  return batch.front().world_from_camera.translation;
}

Array<Sight> sights_of(const Stream& stream, std::span<const PlacedSamples> batch) {
  std::vector<Sight> sights;
  for (const auto& [camera, world_from_camera, samples, has_color] : batch) {
    const Rigid3d anchor_from_camera{world_from_camera.rotation,
                                     world_from_camera.translation - anchor_of(batch)};
    sights.push_back({camera.cast<float>(), Rigid3f::from(anchor_from_camera.inverse()),
                      samples.view(), has_color});
  }
  return Array<Sight>::copy_of(stream, sights);
}

/// The first rows of an image, in the same memory.
Image<Voxel> first_rows(const Image<Voxel>& image, int rows) {
  return part_of(image, 0, {kBlockVoxels, rows});
}

}  // namespace

void VolumeBuilder::claim(const Stream& stream, std::span<const PlacedSamples> batch) {
  if (batch.empty()) return;
  Grid& grid = info_.grid;
  if (room_.table.empty()) {
    grid = {anchor_of(batch), settings_.voxel_size.value_or(0x1p-24)};
    grow_table(stream);
  }
  // A given size doubles only where it is under half a pixel.
  const double widest_voxel_px = settings_.voxel_size ? 1 : settings_.voxel_pixels;
  const Array<Sight> sights = sights_of(stream, batch);
  Shape squares;
  for (const PlacedSamples& placed : batch) {
    squares = {max(squares.width, divide_up(placed.samples.width(), 2)),
               max(squares.height, divide_up(placed.samples.height(), 2))};
  }
  for (;; grow_table(stream)) {
    const List<ClaimCount> count(stream, std::vector{ClaimCount{unsigned(claimed_), 0}});
    launch(stream, {squares.width, squares.height * sights.width()},
           ClaimBlocks{sights.view().data, squares.height, anchor_of(batch) - grid.origin, grid,
                       float(widest_voxel_px / grid.finest_voxel), table_in(room_.table),
                       room_.keys.writable(), count});
    const auto [blocks, overflowed] = count.download(stream).front();
    require_room(stream, int(blocks));
    if (overflowed == 0) return list_claimed_blocks(stream, int(blocks));
  }
}

void VolumeBuilder::grow_table(const Stream& stream) {
  const Array<BlockKey> old_keys = room_.keys;
  room_.keys = {stream, {max(kFirstCapacity, 4 * old_keys.width())}};
  stream.copy(part_of(old_keys, 0, {claimed_}).buffer(),
              part_of(room_.keys, 0, {claimed_}).buffer());
  room_.table = {stream, {kEntriesPerKey * room_.keys.width()}};
  stream.fill(room_.table.buffer(), 0xFF);
  launch_items(stream, claimed_, ListBlocks{table_in(room_.table), room_.keys.view().data, 0});
  stream.synchronize();  // The old keys may be freed on another stream.
}

// Sorted, so that a block's index does not depend on which thread claimed it first.
void VolumeBuilder::list_claimed_blocks(const Stream& stream, int count) {
  if (count == claimed_) return;
  const Array<BlockKey> fresh = part_of(room_.keys, claimed_, {count - claimed_});
  std::vector<BlockKey> sorted = download(stream, fresh);
  std::ranges::sort(sorted);
  stream.upload(std::as_bytes(std::span(sorted)), fresh.buffer().data.get());
  launch_items(stream, fresh.width(),
               ListBlocks{table_in(room_.table), room_.keys.view().data, claimed_});
  info_.grid.coarsest_level = max(info_.grid.coarsest_level, Block::of(sorted.back()).level);
  claimed_ = count;
}

void VolumeBuilder::start_claimed_blocks(const Stream& stream) {
  if (claimed_ == started_) return;
  if (const Image<Voxel> old = room_.voxels; old.empty() || claimed_ > old.height()) {
    room_.voxels = {stream, {kBlockVoxels, clamp(2 * started_, claimed_, max_blocks(stream))}};
    stream.copy(first_rows(old, started_).buffer(), first_rows(room_.voxels, started_).buffer());
    stream.synchronize();  // The old voxels may be freed on another stream.
  }
  launch_teams(stream, (claimed_ - started_) * kSide,
               StartBlocks{{info_.grid, room_.keys.view().data, room_.voxels.writable()},
                           table_in(room_.table),
                           started_});
  started_ = claimed_;
}

void VolumeBuilder::integrate(const Stream& stream, std::span<const PlacedSamples> batch) {
  if (batch.empty()) return;
  start_claimed_blocks(stream);
  const Array<Sight> sights = sights_of(stream, batch);
  launch_teams(stream, started_ * kSide,
               Integrate{{info_.grid, room_.keys.view().data, room_.voxels.writable()},
                         anchor_of(batch) - info_.grid.origin,
                         sights.view(),
                         float(settings_.truncation)});
  info_.views += int(batch.size());
}

VoxelBlocks VolumeBuilder::finish(const Stream& stream) {
  const VoxelBlocks room = std::exchange(room_, {});
  return {Array<VolumeInfo>::copy_of(stream, std::span(&info_, 1)),
          part_of(room.keys, 0, {started_}), first_rows(room.voxels, started_), room.table};
}

// Growing takes up to twice the volume's memory for a moment.
int VolumeBuilder::max_blocks(const Stream& stream) const {
  const double gigabytes = settings_.max_gigabytes.value_or(
      1e-9 * double(stream.device().free_bytes(stream.memory())) / 3);
  return int(min<double>(gigabytes / kBlockGigabytes, kMostBlocks));
}

void VolumeBuilder::require_room(const Stream& stream, int blocks) const {
  if (blocks <= max_blocks(stream)) return;
  throw InputError(fmt::format(
      "the volume needs more than {:.3g} GB; raise `{}`, which quarters the memory each time it "
      "doubles, or set `max_depth` or `max_gigabytes`",
      max_blocks(stream) * kBlockGigabytes, settings_.voxel_size ? "voxel_size" : "voxel_pixels"));
}

}  // namespace epiloom::tsdf
