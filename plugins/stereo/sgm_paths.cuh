#pragma once

#include "epiloom/launch.cuh"
#include "epiloom/teams.hpp"
#include "sgm.hpp"

// SGM's paths on CUDA. A warp walks one path. The range is cut into groups of 128 disparities, of
// which each lane has four in a row, as two pairs of 16-bit costs: (0, 2) and (1, 3).

namespace epiloom::stereo {

inline constexpr int kLanes = 32;
inline constexpr int kGroupSize = 4 * kLanes;
inline constexpr int kWarpsPerBlock = 4;
inline constexpr unsigned kBothHalves = 0x10001;
/// The cost of the disparities that fill up the last group; it is above any total.
inline constexpr unsigned kFillerCost = 0x2000 * kBothHalves;

/// The census images, laid out so that a lane gets four matches from one aligned, coalesced load.
struct PathInputs {
  ImageView<uint2> left;   ///< Census and grey.
  ImageView<uint4> right;  ///< A row for each image row and each `position % 4`.
  int span;                ///< The number of disparities, filled up to whole groups.

  /// What the indices from `index` on match at column x has the position `x - index + span`.
  __host__ __device__ uint4& matches(int position, int y) const {
    return right.data[std::size_t(unsigned(4 * y + (position & 3))) * unsigned(right.width) +
                      unsigned(position >> 2)];
  }
};

struct ArrangeInputs {
  DescriptorView images;
  PathInputs inputs;
  int first_disparity;

  EPILOOM_HD void operator()(int position, int y) const {
    const auto right = [&](int index) {
      const int x = position - inputs.span - first_disparity - index;
      return images.right(clamp(x, 0, images.width() - 1), y);
    };
    inputs.matches(position, y) = {right(0), right(1), right(2), right(3)};
    if (position < images.width())
      inputs.left(position, y) = {images.left(position, y), images.grey(position, y)};
  }
};

/// The paths of one direction within a strip.
struct Sweep {
  Direction direction;
  int first_block;
  unsigned* messages;   ///< A byte for each pixel of the strip and each disparity. May be null.
  const uint2* entry;   ///< The path costs in the row before the strip; null at the image's edge.
  uint2* exit;          ///< Takes those of its last row. May be null.
};

/// One launch.
struct Strip {
  SgmProblem problem;
  PathInputs inputs;
  int top;
  int rows;
  int sweep_count;
  Sweep sweeps[kMaxPaths];  ///< The last launch walks the last, and adds the others' messages.

  __host__ __device__ int path_count(Direction direction) const {
    if (direction.dy == 0) return rows;
    return inputs.left.width + (direction.dx == 0 ? 0 : rows - 1);
  }
};

/// With `kStored` above 0 it adds that many stored messages to its own, and finds the winners.
template <int kGroups, int kStored>
class PathWalker {
 public:
  /// How many steps are loaded at once, while the steps before them are worked on.
  static constexpr int kBatch = max((kStored > 3 ? 4 : 8) / kGroups, 1);
  using Totals = uint2[kBatch][kGroups * kLanes];

  __device__ PathWalker(const Strip& strip, const Sweep& sweep, Totals* totals)
      : strip_(strip), sweep_(sweep), totals_(totals), lane_(static_cast<int>(threadIdx.x)) {}

  __device__ void walk(int path) {
    const int length = start(path);
    walk_batches<kBatch>(length / kBatch);
    if constexpr (kBatch > 1) walk_batches<1>(length % kBatch);
    const int last_row = dy_ > 0 ? strip_.top + strip_.rows - 1 : strip_.top;
    if (sweep_.exit == nullptr || y_ - dy_ != last_row) return;
#pragma unroll
    for (int g = 0; g < kGroups; ++g) sweep_.exit[word(x_ - dx_, g)] = costs_[g];
  }

 private:
  struct Loaded {
    uint2 left;
    uint4 right[kGroups];
    unsigned stored[max(kStored, 1)][kGroups];
  };
  /// What a step needs that does not depend on the step before.
  struct Prepared {
    unsigned jump;
    uint2 census[kGroups];
    uint2 others[kGroups];  ///< The sum of the stored messages.
  };

  __device__ int width() const { return strip_.inputs.left.width; }
  __device__ int index(int g) const { return g * kGroupSize + 4 * lane_; }
  __device__ std::size_t word(unsigned pixel, int g) const {
    return std::size_t{pixel} * (kGroups * kLanes) + (g * kLanes + lane_);
  }
  __device__ unsigned pixel_ahead(int steps) const { return pixel_ + steps * pixel_step_; }

  /// Returns the path's length.
  __device__ int start(int path) {
    dx_ = kStored > 0 ? 0 : sweep_.direction.dx;
    dy_ = kStored > 0 ? -1 : sweep_.direction.dy;
    int length = width();
    x_ = dx_ > 0 ? 0 : width() - 1;
    y_ = strip_.top + path;
    if (dy_ != 0) {  // It starts in the first row, or, past the row's end, at the side.
      const int skipped_rows = max(path - width() + 1, 0);
      if (skipped_rows == 0) x_ = path;
      y_ = strip_.top + (dy_ > 0 ? skipped_rows : strip_.rows - 1 - skipped_rows);
      length = strip_.rows - skipped_rows;
      if (dx_ != 0) length = min(length, dx_ > 0 ? width() - x_ : x_ + 1);
    }
    pixel_ = (y_ - strip_.top) * width() + x_;
    pixel_step_ = dy_ * width() + dx_;
    grey_ = strip_.problem.images.grey(x_ - dx_, y_ - dy_);
    const bool continues = sweep_.entry != nullptr && unsigned(x_ - dx_) < unsigned(width());
    const auto filler = [&](int i) { return i < strip_.problem.range().count ? 0 : 0xFFFFU; };
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      filler_[g] = {(filler(index(g)) | filler(index(g) + 2) << 16U) & kFillerCost,
                    (filler(index(g) + 1) | filler(index(g) + 3) << 16U) & kFillerCost};
      costs_[g] = continues ? sweep_.entry[word(x_ - dx_, g)] : uint2{0, 0};
    }
    find_least();
    return length;
  }

  template <int kSteps>
  __device__ void walk_batches(int batches) {
    Loaded loaded[kSteps];
    if (batches > 0) load(loaded, 0);
#pragma unroll 1
    for (; batches > 0; --batches) {
      Prepared prepared[kSteps];
      const DisparityRange range = strip_.problem.range();
      const int last_x = x_ + (kSteps - 1) * dx_;
      if (min(x_, last_x) >= range.last() && max(x_, last_x) - range.first < width()) {
        prepare<false>(loaded, prepared);
      } else {
        prepare<true>(loaded, prepared);
      }
      if (batches > 1) load(loaded, kSteps);
      Winner winner{};
#pragma unroll
      for (int step = 0; step < kSteps; ++step) advance(prepared[step], step, winner);
      if constexpr (kStored > 0) hand_over(kSteps, winner);
      x_ += kSteps * dx_;
      y_ += kSteps * dy_;
      pixel_ = pixel_ahead(kSteps);
    }
  }

  template <int kSteps>
  __device__ void load(Loaded (&loaded)[kSteps], int ahead) const {
    const PathInputs& inputs = strip_.inputs;
    const uint2* left = &inputs.left(0, strip_.top);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int steps = ahead + step;
      loaded[step].left = __ldg(left + pixel_ahead(steps));
      const uint4* right =
          &inputs.matches(x_ + steps * dx_ + kGroups * kGroupSize - 4 * lane_, y_ + steps * dy_);
#pragma unroll
      for (int g = 0; g < kGroups; ++g) loaded[step].right[g] = __ldg(right - g * kLanes);
#pragma unroll
      for (int path = 0; path < kStored; ++path) {
        const unsigned* messages = strip_.sweeps[path].messages + word(pixel_ahead(steps), 0);
#pragma unroll
        for (int g = 0; g < kGroups; ++g)
          loaded[step].stored[path][g] = __ldcs(messages + g * kLanes);
      }
    }
  }

  template <bool kMayLeaveImage, int kSteps>
  __device__ void prepare(const Loaded (&loaded)[kSteps], Prepared (&prepared)[kSteps]) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const Loaded& from = loaded[step];
      Prepared& to = prepared[step];
      to.jump = strip_.problem.jump_penalty.between(from.left.y, grey_) * kBothHalves;
      grey_ = from.left.y;
#pragma unroll
      for (int g = 0; g < kGroups; ++g) {
        const int match = x_ + step * dx_ - strip_.problem.range().first - index(g);
        const auto cost = [&](unsigned right, int i) -> unsigned {
          const int distance = hamming_distance(from.left.x, right);
          return kMayLeaveImage && unsigned(match - i) >= unsigned(width()) ? kOutsideCost
                                                                            : distance;
        };
        const uint4 right = from.right[g];
        to.census[g] = {cost(right.x, 0) + cost(right.z, 2) * 0x10000 + filler_[g].x,
                        cost(right.y, 1) + cost(right.w, 3) * 0x10000 + filler_[g].y};
        // The even bytes' sum is what the odd ones leave of the words' sum.
        unsigned words = 0;
        unsigned odd = 0;
#pragma unroll
        for (int path = 0; path < kStored; ++path) {
          words += from.stored[path][g];
          odd += __byte_perm(from.stored[path][g], 0, 0x4341);
        }
        to.others[g] = {words - odd * 256, odd};
      }
    }
  }

  __device__ void find_least() {
    unsigned least = __vminu2(costs_[0].x, costs_[0].y);
#pragma unroll
    for (int g = 1; g < kGroups; ++g) least = __vimin3_u16x2(least, costs_[g].x, costs_[g].y);
    least_ = least_half(least);
  }
  /// Of all lanes, in both halves.
  __device__ static unsigned least_half(unsigned pair) {
    return Team::least(__vminu2(pair, __byte_perm(pair, 0, 0x1032)));
  }

  __device__ void advance(const Prepared& prepared, int step, Winner& winner) {
    unsigned from_below[kGroups];
    unsigned from_above[kGroups];
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      from_below[g] = __shfl_sync(~0U, costs_[g].y, lane_ - 1);
      from_above[g] = __shfl_sync(~0U, costs_[g].x, lane_ + 1);
    }
    const unsigned step_penalty = strip_.problem.step_penalty * kBothHalves;
    const unsigned ceiling = least_ + prepared.jump;
    const auto message = [&](unsigned own, unsigned below, unsigned above) {
      const unsigned stepped = __vminu2(below, above) + step_penalty;
      return __vimin3_u16x2(own, stepped, ceiling) - least_;
    };
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      const auto [even, odd] = costs_[g];
      const unsigned group_below = g > 0 ? from_below[max(g - 1, 0)] : kFillerCost;
      const unsigned group_above = g + 1 < kGroups ? from_above[min(g + 1, kGroups - 1)] : kFillerCost;
      const unsigned below = lane_ > 0 ? from_below[g] : group_below;
      const unsigned above = lane_ < kLanes - 1 ? from_above[g] : group_above;
      const uint2 messages{message(even, __byte_perm(below, odd, 0x5432), odd),
                           message(odd, even, __byte_perm(even, above, 0x5432))};
      costs_[g] = {messages.x + prepared.census[g].x, messages.y + prepared.census[g].y};
      if (kStored == 0 && sweep_.messages != nullptr)
        __stcs(sweep_.messages + word(pixel_ahead(step), g), messages.x + messages.y * 256);
    }
    find_least();
    if constexpr (kStored > 0) choose(prepared, step, winner);
  }

  /// Lane `step` keeps the winner.
  __device__ void choose(const Prepared& prepared, int step, Winner& winner) const {
    uint2 totals[kGroups];
    unsigned key = ~0U;
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      totals[g] = {costs_[g].x + prepared.others[g].x, costs_[g].y + prepared.others[g].y};
      (*totals_)[step][g * kLanes + lane_] = totals[g];
      const unsigned first = g * kGroupSize;
      key = __vimin3_u32(key, totals[g].x * 0x10000 + first, totals[g].y * 0x10000 + first + 1);
      key = __vimin3_u32(key, __byte_perm(totals[g].x, first + 2, 0x3254),
                         __byte_perm(totals[g].y, first + 3, 0x3254));
    }
    key = Team::least(key + 4 * lane_);

    // Totals two or more from the winner lose `3 * kAside`; the three others lose less.
    constexpr unsigned kAside = 0x2000;
    const unsigned from_winner = __byte_perm(4 * lane_ + 1 - key, 0, 0x1010);
    const auto set_aside = [&](unsigned pair, unsigned first) {
      const unsigned indices = first * kBothHalves + 0x20000;
      const unsigned distance = __viaddmin_u16x2(from_winner, indices, 3 * kBothHalves);
      return pair + 3 * kAside * kBothHalves - distance * kAside;
    };
    unsigned rival = ~0U;
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      rival = __vimin3_u16x2(rival, set_aside(totals[g].x, g * kGroupSize),
                             set_aside(totals[g].y, g * kGroupSize + 1));
    }
    rival = least_half(rival);
    if (lane_ == step) winner = {key, static_cast<int>(rival)};
  }

  __device__ void hand_over(int steps, Winner winner) const {
    __syncwarp();
    if (lane_ < steps) {
      const auto total = [&](int i) {
        i = clamp(i, 0, kGroups * kGroupSize - 1);
        const auto* halves = reinterpret_cast<const std::uint16_t*>((*totals_)[lane_]);
        return halves[(i & ~3) | (i & 1) << 1 | (i & 2) >> 1];
      };
      const int best = index_of(winner.key);
      winner.rival &= 0xFFFF;
      if (winner.rival >= static_cast<int>(kFillerCost & 0xFFFFU)) winner.rival = kHighestCost;
      winner.offset = tip_offset(total(best - 1), cost_of(winner.key), total(best + 1));
      strip_.problem.winners.take(x_, y_ + lane_ * dy_, winner);
    }
    __syncwarp();
  }

  const Strip& strip_;
  const Sweep sweep_;
  Totals* const totals_;
  const int lane_;
  int dx_, dy_;
  int x_, y_;
  unsigned pixel_;  ///< Within the strip.
  unsigned pixel_step_;
  int grey_;  ///< Of the pixel before.
  uint2 filler_[kGroups];
  uint2 costs_[kGroups];
  unsigned least_;
};

/// A block's paths lie four columns apart, and so share their right census.
inline constexpr int kBlocksPerBunch = 4;

template <int kGroups, int kStored>
__global__ void __launch_bounds__(kLanes* kWarpsPerBlock, kGroups <= 2 ? 4 : 1)
    walk_paths(const __grid_constant__ Strip strip) {
  using Walker = PathWalker<kGroups, kStored>;
  int index = strip.sweep_count - 1;
  while (kStored == 0 && static_cast<int>(blockIdx.x) < strip.sweeps[index].first_block) --index;
  const Sweep& sweep = strip.sweeps[index];
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.y), 0);
  const int block = static_cast<int>(blockIdx.x) - sweep.first_block;
  const int path = (block / kBlocksPerBunch * kWarpsPerBlock + warp) * kBlocksPerBunch +
                   block % kBlocksPerBunch;
  if (path >= strip.path_count(sweep.direction)) return;
  if constexpr (kStored == 0) {
    Walker(strip, sweep, nullptr).walk(path);
  } else {
    __shared__ typename Walker::Totals totals[kWarpsPerBlock];
    Walker(strip, sweep, &totals[warp]).walk(path);
  }
}

}  // namespace epiloom::stereo
