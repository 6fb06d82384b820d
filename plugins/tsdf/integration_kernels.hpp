#pragma once

#include "epiloom/items.hpp"
#include "epiloom/small_math.hpp"
#include "samples.hpp"
#include "volume.hpp"

namespace epiloom::tsdf {

/// One depth image as the kernels see it. The anchor is a point near the camera.
struct Sight {
  Pinhole<float> camera;
  Rigid3f camera_from_anchor;
  ImageView<const Sample> samples;
  bool has_color;

  /// The width of a pixel at this depth.
  EPILOOM_HD float footprint(float z) const { return z * (2 / (camera.fx_px + camera.fy_px)); }

  /// True if any of the ball is in view, and for some balls that are not.
  EPILOOM_HD bool may_see(const Vec3f& centre, float radius) const {
    const Vec3f seen = camera_from_anchor * centre;
    const auto within = [&](float across, float focal_px, float first_px, float last_px) {
      return focal_px * across - first_px * seen.z() > -radius * (focal_px + fabsf(first_px)) &&
             focal_px * across - last_px * seen.z() < radius * (focal_px + fabsf(last_px));
    };
    return seen.z() > -radius &&
           within(seen.x(), camera.fx_px, -camera.cx_px, float(samples.width) - camera.cx_px) &&
           within(seen.y(), camera.fy_px, -camera.cy_px, float(samples.height) - camera.cy_px);
  }
};

struct ClaimCount {
  unsigned blocks;
  unsigned overflowed;  ///< Then the table and the keys are incomplete.
};

/// Adds the blocks around each sample to the table and the keys, in no set order, at the level that
/// suits the sample's resolution.
struct ClaimBlocks {
  static constexpr double kMarginVoxels = 2;
  static constexpr unsigned kMaxSteps = 64;

  const Sight* sights;
  int rows_per_sight;  ///< Of the launch's grid, which has a cell for each 2x2 pixels.
  Vec3d anchor;        ///< From the grid's origin.
  Grid grid;
  float finest_voxels_per_footprint;  ///< Times a footprint: the widest voxel, in the finest ones.
  BlockTable table;
  ImageView<BlockKey> keys;
  ClaimCount* count;

  EPILOOM_HD void claim(BlockKey key) const {
    const auto [entry, is_new] = table.insert(key, kMaxSteps);
    if (entry != nullptr && !is_new) return;
    const unsigned index = is_new ? racing::add(count->blocks, 1U) : UINT_MAX;
    if (index < unsigned(keys.width)) {
      keys[index] = key;
    } else {
      racing::store(count->overflowed, 1U);
    }
  }

  /// True if the voxels are so large that the blocks also serve the pixel's neighbours.
  EPILOOM_HD bool claim_around(const Sight& sight, int x, int y) const {
    if (!sight.samples.contains(x, y)) return false;
    const Sample sample = sight.samples(x, y);
    if (sample.confidence() == 0) return false;
    const Vec3f ray = sight.camera.ray_through_centre(x, y);
    const float z = 1 / sample.plane().dot(ray);
    const Vec3d point = anchor + sight.camera_from_anchor.apply_inverse(z * ray).cast<double>();
    // A point that a key can't reach at its own level goes to a coarser one.
    const auto farthest = float(max(fabs(point.x()), max(fabs(point.y()), fabs(point.z()))));
    const float widest =
        max(sight.footprint(z) * finest_voxels_per_footprint,
            farthest * float(2 / (grid.finest_voxel * kSide * (Block::kReach - 4))));
    const int level = ilogbf(max(1.F, widest));
    if (!(z > 0) || !(widest < INFINITY) || level >= kLevels) return false;

    const Vec3d at = point * (1 / (kSide * grid.voxel_size(level)));
    const auto block_at = [&](double shift) {
      return Vec3i(int(floor(at.x() + shift)), int(floor(at.y() + shift)),
                   int(floor(at.z() + shift)));
    };
    const Vec3i low = block_at(-kMarginVoxels / kSide);
    const Vec3i high = block_at(kMarginVoxels / kSide);
    for (int k = low.z(); k <= high.z(); ++k) {
      for (int j = low.y(); j <= high.y(); ++j) {
        for (int i = low.x(); i <= high.x(); ++i) claim(Block{level, {i, j, k}}.key());
      }
    }
    return sight.footprint(z) < float(grid.voxel_size(level));
  }

  EPILOOM_HD void operator()(int x, int row) const {
    const int y = row % rows_per_sight;
    for (int i = 0; i < 4; ++i) {
      if (claim_around(sights[row / rows_per_sight], 2 * x + i % 2, 2 * y + i / 2)) return;
    }
  }
};

/// Enters the blocks from `first` on in the table.
struct ListBlocks {
  BlockTable table;
  const BlockKey* keys;
  int first;

  EPILOOM_HD void operator()(int index) const {
    table.insert(keys[first + index], table.size).entry->block = first + index;
  }
};

inline constexpr int kSliceVoxels = kSide * kSide;

/// The blocks as the kernels that fill them see them. A team takes one slice of a block.
struct BlockStore {
  Grid grid;
  const BlockKey* keys;
  ImageView<Voxel> voxels;
};

/// Starts the blocks from `first` on with what an older, coarser block knows of their space, so
/// that a closer look at part of a block opens no hole in the rest.
struct StartBlocks : BlockStore {
  BlockTable table;
  int first;

  /// Trilinear, and extrapolated at the holder's faces.
  EPILOOM_HD Voxel inherit(int holder, const Vec3d& centre) const {
    const Block block = Block::of(keys[holder]);
    const Vec3f at =
        ((centre - grid.centre_of(block.first_voxel(), block.level)) / grid.voxel_size(block.level))
            .cast<float>();
    const auto below = [](float coordinate) { return clamp(int(coordinate), 0, kSide - 2); };
    const Vec3i low(below(at.x()), below(at.y()), below(at.z()));
    const Vec3f fraction = at - low.cast<float>();
    Voxel result{};
    float distance = 0;
    float largest_share = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const Vec3i side = place_in_cube<2>(corner);
      const Voxel voxel = voxels(voxel_index(low + side), holder);
      if (voxel.weight == 0) return {};
      const auto part = [&](int axis) {
        return side[axis] == 1 ? fraction[axis] : 1 - fraction[axis];
      };
      const float share = part(0) * part(1) * part(2);
      distance += share * voxel.distance;
      if (share > largest_share) result = voxel;
      largest_share = max(largest_share, share);
    }
    result.distance = distance;
    return result;
  }

  EPILOOM_HD void operator()(int thread, int task) const {
    const int index = first + task / kSide;
    const Block block = Block::of(keys[index]);
    const int holder = table.find_holder(block, grid, first).block;
    for (int i = thread; i < kSliceVoxels; i += Team::kSize) {
      const int voxel = task % kSide * kSliceVoxels + i;
      const Vec3i at = block.first_voxel() + place_in_cube(voxel);
      voxels(voxel, index) =
          holder < 0 ? Voxel{} : inherit(holder, grid.centre_of(at, block.level));
    }
  }
};

/// Averages a batch of depth images, in order, into every voxel that they see.
struct Integrate : BlockStore {
  static constexpr int kMaxSights = 32;
  /// At more grazing angles the band gets thinner, so that it does not stick out past edges.
  static constexpr float kMinCosine = 0.3F;

  Vec3d anchor;  ///< From the grid's origin.
  ImageView<const Sight> sights;
  float truncation_voxels;

  /// `point` is the voxel's centre, from the anchor. False if the image says nothing of it.
  EPILOOM_HD bool update(const Sight& sight, const Vec3f& point, float size, Voxel& voxel) const {
    const Vec3f seen = sight.camera_from_anchor * point;
    if (!(seen.z() > 0)) return false;
    const float inverse_z = 1 / seen.z();
    const float x = sight.camera.fx_px * seen.x() * inverse_z + sight.camera.cx_px;
    const float y = sight.camera.fy_px * seen.y() * inverse_z + sight.camera.cy_px;
    if (!sight.samples.covers(x, y)) return false;
    const Sample sample = sight.samples(int(x), int(y));
    const float way = sample.plane().dot(seen);  // 0 at the camera, 1 at the surface.
    if (sample.confidence() == 0 || !(way > 0)) return false;

    const float range = seen.norm() / way;
    const float cosine = 1 / (range * sample.plane().norm());
    const float distance = (1 - way) * range * max(cosine, kMinCosine);
    const float footprint = sight.footprint(seen.z() / way);
    const float band = truncation_voxels * max(size, footprint);
    // The last half of the band behind a surface counts less and less.
    const float weight =
        float(sample.confidence()) * cosine * min(2 + 2 * distance / band, 1.F) / square(footprint);
    if (!(weight > 0)) return false;
    voxel.weight += weight;
    const float share = weight / voxel.weight;
    voxel.distance += share * (min(distance, band) - voxel.distance);
    if (distance >= band) return true;

    voxel.views += voxel.views < 255 ? 1 : 0;
    if (!sight.has_color) return true;
    const auto blend = [&](std::uint16_t& mean, std::uint8_t value) {
      const float step = Voxel::kColorScale * float(value) - float(mean);
      mean = std::uint16_t(rintf(float(mean) + (voxel.has_color ? share : 1) * step));
    };
    blend(voxel.red, sample.color.red);
    blend(voxel.green, sample.color.green);
    blend(voxel.blue, sample.color.blue);
    voxel.has_color = true;
    return true;
  }

  EPILOOM_HD void operator()(int thread, int task) const {
    const int index = task / kSide;
    const Block block = Block::of(keys[index]);
    const auto size = float(grid.voxel_size(block.level));
    const Vec3i first_voxel = block.first_voxel() + Vec3i(0, 0, task % kSide);
    const Vec3f first = (grid.centre_of(first_voxel, block.level) - anchor).cast<float>();
    const Vec3f half_diagonal = Vec3f(1, 1, 0) * (size * (kSide - 1) / 2);
    unsigned in_view = 0;
    for (int start = 0; start < sights.width; start += Team::kSize) {
      const int i = start + thread;
      in_view |= Team::vote(i < sights.width &&
                            sights[i].may_see(first + half_diagonal, half_diagonal.norm()))
                 << unsigned(start);
    }
    if (in_view == 0) return;

    for (int i = thread; i < kSliceVoxels; i += Team::kSize) {
      Voxel& stored = voxels(task % kSide * kSliceVoxels + i, index);
      const Vec3f point = first + size * place_in_cube(i).cast<float>();
      Voxel voxel = stored;
      bool changed = false;
      for (unsigned left = in_view; left != 0; left &= left - 1) {
        changed |= update(sights[lowest_bit(left)], point, size, voxel);
      }
      if (changed) stored = voxel;
    }
  }
};

}  // namespace epiloom::tsdf
