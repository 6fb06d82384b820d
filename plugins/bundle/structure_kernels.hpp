#pragma once

#include "structure.hpp"

namespace epiloom::bundle {

struct KeyByPoint {
  const Observation* observations;
  Index *keys, *values;

  EPILOOM_HD void operator()(int i) const {
    keys[i] = observations[i].point;
    values[i] = i;
  }
};

/// Where each key starts among the sorted keys.
struct FindOffsets {
  const Index* keys;
  int count;
  Index* offsets;

  EPILOOM_HD void operator()(int key) const {
    Index low = 0;
    for (Index high = count; low < high;) {
      const Index middle = low + (high - low) / 2;
      (keys[middle] < Index(key) ? low : high) = middle + (keys[middle] < Index(key) ? 1 : 0);
    }
    offsets[key] = low;
  }
};

EPILOOM_HD std::uint64_t pairs_in(std::uint64_t length) { return length * (length - 1) / 2; }

/// Points of like length share a warp, and those of one image share the caches. Counts the long
/// tracks and the pairs.
struct KeyByTrack {
  static constexpr int kLengthBits = 5;

  const Observation* observations;
  const Index *sorted, *offsets;
  int image_bits, dropped_image_bits;
  Index *keys, *values;
  Sums* totals;

  EPILOOM_HD Sums operator()(int point) const {
    const Index length = offsets[point + 1] - offsets[point];
    const bool is_long = length > Tracks::kLongestForOneThread;
    const Index length_class =
        is_long ? min(Tracks::kLongestForOneThread - 3 + ilogbf(float(length)), 31) : length;
    const Index image = length > 0 ? observations[sorted[offsets[point]]].image : 0;
    keys[point] = (31 - length_class) << image_bits | image >> dropped_image_bits;
    values[point] = point;
    return {is_long ? 1.0 : 0.0, double(pairs_in(length))};
  }
  EPILOOM_HD void finish(const Sums& sums) const { *totals = sums; }
};

struct CountTracks {
  const Index *original_points, *offsets;
  int point_count;
  std::uint64_t* counts;

  EPILOOM_HD void operator()(int point) const {
    const Index length = point < point_count
                             ? offsets[original_points[point] + 1] - offsets[original_points[point]]
                             : 0;
    counts[point] = pairs_in(length) << 32U | length;
  }
};

struct TakeOffsets {
  const std::uint64_t* running_counts;
  Index* offsets;

  EPILOOM_HD void operator()(int point) const {
    offsets[point] = static_cast<Index>(running_counts[point]);
  }
};

struct GatherObservations {
  Tracks tracks;
  const Index *original_points, *original_offsets, *sorted;
  const Observation* observations;
  const float *given_weights, *given_widths;
  Index *images, *points;
  Pixel* pixels;
  float *weights, *widths;

  EPILOOM_HD void operator()(int thread, int task) const {
    tracks.for_each(thread, task, [&](const Track& track) {
      const Index shift =
          original_offsets[original_points[track.point]] - tracks.offsets[track.point];
      for (Index i = track.begin; i < track.end; i += track.step) {
        const Index original = sorted[i + shift];
        const Observation observation = observations[original];
        images[i] = observation.image;
        points[i] = track.point;
        pixels[i] = {observation.x_px, observation.y_px};
        if (weights != nullptr) weights[i] = given_weights[original];
        if (widths != nullptr) widths[i] = given_widths[original];
      }
    });
  }
};

struct KeyByImage {
  const Index* images;
  Index *keys, *values;

  EPILOOM_HD void operator()(int i) const {
    keys[i] = images[i];
    values[i] = i;
  }
};

struct MakeSightings {
  const Index *sorted, *points;
  Sighting* sightings;

  EPILOOM_HD void operator()(int i) const { sightings[i] = {sorted[i], points[sorted[i]]}; }
};

struct ListPairs {
  Tracks tracks;
  const std::uint64_t* running_counts;
  const Index* images;
  Index image_count;
  Index *keys, *values;
  Pair* pairs;

  EPILOOM_HD void operator()(int thread, int task) const {
    tracks.for_each(thread, task, [&](const Track& track) {
      const Index first = tracks.offsets[track.point];
      for (Index a = track.begin; a < track.end; a += track.step) {
        auto place = static_cast<Index>((running_counts[track.point] >> 32U) + pairs_in(a - first));
        for (Index b = first; b < a; ++b, ++place) {
          const Pair pair =
              images[a] < images[b] ? Pair{a, b, track.point} : Pair{b, a, track.point};
          pairs[place] = pair;
          keys[place] = images[pair.first] * image_count + images[pair.second];
          values[place] = place;
        }
      }
    });
  }
};

EPILOOM_HD bool starts_run(const Index* keys, int i) { return i == 0 || keys[i] != keys[i - 1]; }

struct SortPairs {
  const Index *keys, *sorted;
  const Pair* listed;
  Pair* pairs;
  std::uint64_t* starts;

  EPILOOM_HD void operator()(int i) const {
    pairs[i] = listed[sorted[i]];
    starts[i] = starts_run(keys, i) ? 1 : 0;
  }
};

/// Each block goes into two rows.
struct ListBlocks {
  const Index* pair_keys;
  const std::uint64_t* blocks_before;
  int pair_count, block_count;
  Index image_count;
  BlockRange* blocks;
  Index *keys, *values;

  EPILOOM_HD void operator()(int i) const {
    if (i == pair_count) blocks[block_count] = {0, 0, Index(i)};
    if (i == pair_count || !starts_run(pair_keys, i)) return;
    const auto block = static_cast<Index>(blocks_before[i]);
    blocks[block] = {pair_keys[i] / image_count, pair_keys[i] % image_count, Index(i)};
    for (Index side = 0; side < 2; ++side) {
      keys[2 * block + side] = side == 0 ? blocks[block].row : blocks[block].column;
      values[2 * block + side] = 2 * block + side;
    }
  }
};

struct MakeRowEntries {
  const Index* sorted;
  const BlockRange* blocks;
  RowEntry* entries;

  EPILOOM_HD void operator()(int i) const {
    const BlockRange& block = blocks[sorted[i] / 2];
    entries[i] = {sorted[i], sorted[i] % 2 == 0 ? block.column : block.row};
  }
};

}  // namespace epiloom::bundle
