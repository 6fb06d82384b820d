#pragma once

#include "epiloom/bundle_solver.hpp"
#include "epiloom/items.hpp"
#include "index.hpp"

// Who sees what, sorted and indexed on the device. Points are renumbered, long tracks first, and
// observations follow their points.

namespace epiloom::bundle {

/// The part of one point's observations that one thread takes.
struct Track {
  Index point, begin, end, step;
  bool is_shared;  ///< By a whole team, which must sum what it finds.
  bool writes;     ///< This thread stores the point's results.
};

struct Tracks {
  static constexpr int kLongestForOneThread = 16;

  const Index* offsets;
  int count;
  int long_count;

  int tasks() const { return long_count + divide_up(count - long_count, kItemsPerTask); }

  template <class Visit>
  EPILOOM_HD void for_each(int thread, int task, const Visit& visit) const {
    const bool is_long = task < long_count;
    const int first = is_long ? task : long_count + (task - long_count) * kItemsPerTask;
    const int end = min(first + (is_long ? 1 : kItemsPerTask), count);
    for (int point = first + (is_long ? 0 : thread); point < end; point += Team::kSize) {
      visit(Track{Index(point), offsets[point] + (is_long ? thread : 0), offsets[point + 1],
                  Index(is_long ? Team::kSize : 1), is_long, !is_long || thread == 0});
    }
  }
};

struct Pixel {
  alignas(8) float x;
  float y;
};

/// An observation in the list of its image.
struct Sighting {
  alignas(8) Index observation;
  Index point;
};

/// As many of an image's sightings as one team takes.
struct Chunk {
  Index image, begin, end;
};

/// Two observations of one point. The first is in the lower image.
struct Pair {
  Index first, second, point;
};

/// The pairs that join two images, and so make one block of the explicit matrix.
struct BlockRange {
  Index row, column, begin;
};

/// A block as one row of the matrix has it.
struct RowEntry {
  alignas(8) Index block_and_side;  ///< Twice its index, plus 1 if it is transposed.
  Index column;
};

struct Structure {
  Structure(const Stream& stream, const SolverTask& task, const SumScratch& scratch);
  /// For the explicit matrix.
  void index_pairs(const Stream& stream);
  /// Whether they can be indexed, and are at most so many for each observation.
  bool pairs_fit(double per_observation) const;

  int image_count;
  int observation_count;
  double pair_count = 0;
  Tracks tracks{};
  List<Index> original_points;  ///< For each point, its index in the problem.
  List<Index> track_offsets;
  List<std::uint64_t>
      running_counts;  ///< For each point: the pairs before it, over the observations.

  List<Index> images;  ///< For each observation, like the next three. The last two may be empty.
  List<Pixel> pixels;
  List<float> weights;
  List<float> huber_widths;

  List<Sighting> sightings;
  List<Chunk> chunks;
  List<Index> chunk_offsets;  ///< By image.

  List<Pair> pairs;
  List<BlockRange> blocks;  ///< With one more at the end.
  List<RowEntry> row_entries;
  List<Index> row_offsets;
};

}  // namespace epiloom::bundle
