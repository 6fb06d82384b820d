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
/// For `__byte_perm`: the upper half of its first word, then the lower half of its second.
inline constexpr unsigned kUpperThenLower = 0x5432;
/// The cost of the disparities that fill up the last group; it is above any total.
inline constexpr unsigned kFillerCost = 0x2000 * kBothHalves;

/// The right census, laid out so that a lane gets four matches from one aligned, coalesced load.
/// What the indices from i on match at column x has the position `x - i + span`, where the span is
/// the number of disparities in whole groups.
struct Matches {
  ImageView<uint4> quads;  ///< A row for each image row and each `position % 4`.

  __host__ __device__ unsigned offset(int position, int y) const {
    return (4 * y + (position & 3)) * quads.width + (position >> 2);
  }
};

struct ArrangeMatches {
  DescriptorView images;
  Matches matches;
  int column_at_zero;

  EPILOOM_HD void operator()(int position, int y) const {
    const auto right = [&](int index) {
      return images.right(clamp(column_at_zero + position - index, 0, images.width() - 1), y);
    };
    matches.quads[matches.offset(position, y)] = {right(0), right(1), right(2), right(3)};
  }
};

/// The paths of one direction through some rows.
struct Sweep {
  Direction direction;
  int top;
  int rows;
  int plane;           ///< Of the messages, if it stores them.
  const uint2* entry;  ///< The path costs in the row before; null at the image's edge.
  uint2* exit;         ///< Takes those of its last row. May be null.
  int first_block;

  __host__ __device__ int path_count(int width) const {
    if (direction.dy == 0) return rows;
    return width + (direction.dx == 0 ? 0 : rows - 1);
  }
};

/// One launch, within a strip.
struct Walk {
  SgmProblem problem;
  WinnerSink winners;
  Matches matches;
  ImageView<unsigned> messages;  ///< A byte for each disparity, and a plane for each direction.
  int top;
  int sweep_count;
  Sweep sweeps[kMaxPaths];
};

/// Keeps the compiler from computing a value anew at each use.
template <class T>
__device__ T held(T value) {
  if constexpr (std::is_pointer_v<T>) {
    asm("" : "+l"(value));
  } else {
    asm("" : "+r"(value));
  }
  return value;
}

/// With `kStored` above 0 it adds that many stored messages to its own, and finds the winners.
template <int kGroups, int kStored>
class PathWalker {
 public:
  /// How many steps are loaded at once, while the steps before them are worked on.
  static constexpr int kBatch = max((kStored > 0 ? 4 : 8) / kGroups, 1);
  /// How many pixels are handed over at once, each by a lane.
  static constexpr int kHandful = kLanes / std::bit_ceil(unsigned{kGroups});
  using Totals = uint2[kHandful][kGroups * kLanes];

  __device__ PathWalker(const Walk& walk, const Sweep& sweep, Totals* totals)
      : walk_(walk), sweep_(sweep), totals_(totals), lane_(static_cast<int>(threadIdx.x)) {}

  __device__ void follow(int path) {
    const int length = start(path);
    walk_batches<kBatch>(length / kBatch);
    if constexpr (kBatch > 1) walk_batches<1>(length % kBatch);
    if constexpr (kStored > 0) hand_over();
    const int last_row = dy_ > 0 ? sweep_.top + sweep_.rows - 1 : sweep_.top;
    if (sweep_.exit == nullptr || y_ - dy_ != last_row) return;
#pragma unroll
    for (int g = 0; g < kGroups; ++g) sweep_.exit[word(x_ - dx_, g)] = costs_[g];
  }

 private:
  template <int kSteps>
  struct Loaded {
    unsigned left;  ///< These three are of step `lane % kSteps`.
    int grey;
    int grey_before;
    uint4 right[kSteps][kGroups];
    unsigned stored[kSteps][max(kStored, 1)][kGroups];
  };
  /// What a step needs that does not depend on the step before.
  struct Prepared {
    uint2 census[kGroups];
    uint2 others[kGroups];  ///< The sum of the stored messages.
  };

  __device__ int width() const { return walk_.problem.images.width(); }
  __device__ int index(int g) const { return g * kGroupSize + 4 * lane_; }
  __device__ std::size_t word(unsigned pixel, int g) const {
    return std::size_t{pixel} * (kGroups * kLanes) + (g * kLanes + lane_);
  }
  __device__ unsigned* messages_ahead(int path, int steps) const {
    return reinterpret_cast<unsigned*>(messages_[path] + std::ptrdiff_t{steps} * message_step_);
  }

  /// Returns the path's length.
  __device__ int start(int path) {
    dx_ = kStored > 0 ? 0 : sweep_.direction.dx;
    dy_ = sweep_.direction.dy;
    int length = width();
    x_ = dx_ > 0 ? 0 : width() - 1;
    y_ = sweep_.top + path;
    if (dy_ != 0) {  // It starts in the first row, or, past the row's end, at the side.
      const int skipped_rows = max(path - width() + 1, 0);
      if (skipped_rows == 0) x_ = path;
      y_ = sweep_.top + (dy_ > 0 ? skipped_rows : sweep_.rows - 1 - skipped_rows);
      length = sweep_.rows - skipped_rows;
      if (dx_ != 0) length = min(length, dx_ > 0 ? width() - x_ : x_ + 1);
    }
    message_step_ = held((dy_ * width() + dx_) * kGroups * kGroupSize);
#pragma unroll
    for (int i = 0; i < max(kStored, 1); ++i) {
      unsigned* row = &walk_.messages(0, y_ - walk_.top, kStored > 0 ? i : sweep_.plane);
      messages_[i] = reinterpret_cast<char*>(row + word(x_, 0));
    }
    own_matches_ = held(walk_.matches.quads.data - lane_);
    // The ends of the range take their one neighbour twice.
    lowest_selector_ = held(lane_ > 0 ? kUpperThenLower : 0x5454U);
    highest_selector_ = held(lane_ < kLanes - 1 ? kUpperThenLower : 0x3232U);
    const bool continues = sweep_.entry != nullptr && unsigned(x_ - dx_) < unsigned(width());
    const auto filler = [&](int i) { return i < walk_.problem.range.count ? 0 : 0xFFFFU; };
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      filler_[g] = {held((filler(index(g)) | filler(index(g) + 2) << 16U) & kFillerCost),
                    held((filler(index(g) + 1) | filler(index(g) + 3) << 16U) & kFillerCost)};
      costs_[g] = continues ? sweep_.entry[word(x_ - dx_, g)] : uint2{0, 0};
    }
    find_least();
    return length;
  }

  template <int kSteps>
  __device__ void walk_batches(int batches) {
    Loaded<kSteps> loaded;
    if (batches > 0) load(loaded, 0);
#pragma unroll 1
    for (; batches > 0; --batches) {
      Prepared prepared[kSteps];
      const DisparityRange range = walk_.problem.range;
      const int last_x = x_ + (kSteps - 1) * dx_;
      if (min(x_, last_x) >= range.last() && max(x_, last_x) - range.first < width()) {
        prepare<false>(loaded, prepared);
      } else {
        prepare<true>(loaded, prepared);
      }
      const unsigned jumps =
          walk_.problem.jump_penalty.between(loaded.grey, loaded.grey_before) * kBothHalves;
      if (batches > 1) load(loaded, kSteps);
#pragma unroll
      for (int step = 0; step < kSteps; ++step)
        advance(prepared[step], __shfl_sync(~0U, jumps, step), step);
      x_ += kSteps * dx_;
      y_ += kSteps * dy_;
#pragma unroll
      for (char*& messages : messages_) messages += std::ptrdiff_t{kSteps} * message_step_;
      if constexpr (kStored > 0) {
        waiting_ += kSteps;
        if (waiting_ == kHandful) hand_over();
      }
    }
  }

  template <int kSteps>
  __device__ void load(Loaded<kSteps>& loaded, int ahead) const {
    const DescriptorView& images = walk_.problem.images;
    const int x = x_ + (ahead + lane_ % kSteps) * dx_;
    const int y = y_ + (ahead + lane_ % kSteps) * dy_;
    loaded.left = __ldg(&images.left(x, y));
    loaded.grey = __ldg(&images.grey(x, y));
    loaded.grey_before = __ldg(&images.grey(x - dx_, y - dy_));
    const unsigned offsets = walk_.matches.offset(x + kGroups * kGroupSize, y);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const uint4* right = own_matches_ + __shfl_sync(~0U, offsets, step);
#pragma unroll
      for (int g = 0; g < kGroups; ++g) loaded.right[step][g] = __ldg(right - g * kLanes);
#pragma unroll
      for (int path = 0; path < kStored; ++path) {
#pragma unroll
        for (int g = 0; g < kGroups; ++g)
          loaded.stored[step][path][g] = __ldcs(messages_ahead(path, ahead + step) + g * kLanes);
      }
    }
  }

  template <bool kMayLeaveImage, int kSteps>
  __device__ void prepare(const Loaded<kSteps>& loaded, Prepared (&prepared)[kSteps]) const {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const unsigned left = __shfl_sync(~0U, loaded.left, step);
      Prepared& to = prepared[step];
#pragma unroll
      for (int g = 0; g < kGroups; ++g) {
        const int match = x_ + step * dx_ - walk_.problem.range.first - index(g);
        const auto cost = [&](unsigned right, int i) -> unsigned {
          const int distance = hamming_distance(left, right);
          return kMayLeaveImage && unsigned(match - i) >= unsigned(width()) ? kOutsideCost
                                                                            : distance;
        };
        const uint4 right = loaded.right[step][g];
        to.census[g] = {cost(right.x, 0) + (cost(right.z, 2) * 0x10000 + filler_[g].x),
                        cost(right.y, 1) + (cost(right.w, 3) * 0x10000 + filler_[g].y)};
        // The even bytes' sum is what the odd ones leave of the words' sum.
        unsigned words = 0;
        unsigned odd = 0;
#pragma unroll
        for (int path = 0; path < kStored; ++path) {
          words += loaded.stored[step][path][g];
          odd += __byte_perm(loaded.stored[step][path][g], 0, 0x4341);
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

  __device__ void advance(const Prepared& prepared, unsigned jump, int step) {
    unsigned from_below[kGroups];
    unsigned from_above[kGroups];
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      from_below[g] = __shfl_sync(~0U, costs_[g].y, lane_ - 1);
      from_above[g] = __shfl_sync(~0U, costs_[g].x, lane_ + 1);
    }
    const unsigned step_penalty = walk_.problem.step_penalty * kBothHalves;
    const unsigned ceiling = least_ + jump;
    const auto cheapest = [&](unsigned own, unsigned below, unsigned above) {
      const unsigned stepped = __vminu2(below, above) + step_penalty;
      return __vimin3_u16x2(own, stepped, ceiling);
    };
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      const auto [even, odd] = costs_[g];
      const bool is_lowest = g == 0;
      const bool is_highest = g == kGroups - 1;
      const unsigned below = lane_ > 0 ? from_below[g] : from_below[max(g - 1, 0)];
      const unsigned above =
          lane_ < kLanes - 1 ? from_above[g] : from_above[min(g + 1, kGroups - 1)];
      const uint2 arriving{
          cheapest(even, __byte_perm(below, odd, is_lowest ? lowest_selector_ : kUpperThenLower),
                   odd),
          cheapest(odd, even,
                   __byte_perm(even, above, is_highest ? highest_selector_ : kUpperThenLower))};
      costs_[g] = {arriving.x - least_ + prepared.census[g].x,
                   arriving.y - least_ + prepared.census[g].y};
      if constexpr (kStored == 0)
        __stcs(messages_ahead(0, step) + g * kLanes, arriving.x + arriving.y * 256 - least_ * 257);
    }
    find_least();
    if constexpr (kStored > 0) choose(prepared, waiting_ + step);
  }

  /// Lane `slot` keeps the winner.
  __device__ void choose(const Prepared& prepared, int slot) {
    uint2 totals[kGroups];
    unsigned key = ~0U;
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      totals[g] = {costs_[g].x + prepared.others[g].x, costs_[g].y + prepared.others[g].y};
      (*totals_)[slot][g * kLanes + lane_] = totals[g];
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
    if (lane_ == slot) winner_ = {key, static_cast<int>(rival)};
  }

  __device__ void hand_over() {
    __syncwarp();
    if (lane_ < waiting_) {
      Winner winner = winner_;
      const auto total = [&](int i) {
        i = clamp(i, 0, kGroups * kGroupSize - 1);
        const auto* halves = reinterpret_cast<const std::uint16_t*>((*totals_)[lane_]);
        return halves[(i & ~3) | (i & 1) << 1 | (i & 2) >> 1];
      };
      const int best = index_of(winner.key);
      winner.rival &= 0xFFFF;
      if (winner.rival >= static_cast<int>(kFillerCost & 0xFFFFU)) winner.rival = kHighestCost;
      winner.offset = tip_offset(total(best - 1), cost_of(winner.key), total(best + 1));
      walk_.winners.take(x_, y_ + (lane_ - waiting_) * dy_, winner);
    }
    waiting_ = 0;
    __syncwarp();
  }

  const Walk& walk_;
  const Sweep sweep_;
  Totals* const totals_;
  const int lane_;
  int dx_, dy_;
  int x_, y_;
  char* messages_[max(kStored, 1)];  ///< This lane's, at the current pixel.
  int message_step_;
  const uint4* own_matches_;
  unsigned lowest_selector_, highest_selector_;
  int waiting_ = 0;  ///< How many lanes keep a winner.
  Winner winner_{};
  uint2 filler_[kGroups];
  uint2 costs_[kGroups];
  unsigned least_;
};

/// A block's paths lie four columns apart, and so share their right census.
inline constexpr int kBlocksPerBunch = 4;

/// Enough for the paths of common pairs to run all at once.
constexpr int blocks_per_multiprocessor(int groups, int stored) {
  if (groups > 2) return 1;
  return stored > 3 || (stored > 0 && groups == 2) ? 4 : 5;
}

template <int kGroups, int kStored>
__global__ void __launch_bounds__(kLanes* kWarpsPerBlock,
                                  blocks_per_multiprocessor(kGroups, kStored))
    walk_paths(const __grid_constant__ Walk walk) {
  using Walker = PathWalker<kGroups, kStored>;
  int index = walk.sweep_count - 1;
  while (static_cast<int>(blockIdx.x) < walk.sweeps[index].first_block) --index;
  const Sweep& sweep = walk.sweeps[index];
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.y), 0);
  const int block = static_cast<int>(blockIdx.x) - sweep.first_block;
  const int path =
      (block / kBlocksPerBunch * kWarpsPerBlock + warp) * kBlocksPerBunch + block % kBlocksPerBunch;
  if (path >= sweep.path_count(walk.problem.images.width())) return;
  if constexpr (kStored == 0) {
    Walker(walk, sweep, nullptr).follow(path);
  } else {
    __shared__ typename Walker::Totals totals[kWarpsPerBlock];
    Walker(walk, sweep, &totals[warp]).follow(path);
  }
}

}  // namespace epiloom::stereo
