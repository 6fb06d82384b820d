#include <bit>

#include "structure_kernels.hpp"

namespace epiloom::bundle {
namespace {

int bits_below(std::uint64_t limit) { return static_cast<int>(std::bit_width(limit - 1)); }

struct Sorting {
  Sorting(const Stream& stream, int count) : keys(stream, count), values(stream, count) {}

  void sort(const Stream& stream, int bits) const {
    stream.sort_by_key(keys.span(), values.span(), bits);
  }
  /// Returns where each key starts, and where the last ends.
  List<Index> sort_into_runs(const Stream& stream, int key_count) const {
    sort(stream, bits_below(key_count));
    List<Index> offsets(stream, key_count + 1);
    launch_items(stream, key_count + 1, FindOffsets{keys, keys.size(), offsets});
    return offsets;
  }

  List<Index> keys, values;
};

/// Fills in the tracks and the observations, and returns the point of each.
List<Index> index_by_point(const Stream& stream, const BundleProblem& problem,
                           const SumScratch& scratch, Structure& structure) {
  const int count = structure.observation_count;
  const auto point_count = static_cast<int>(problem.start.points.size());
  const Borrowed observations(stream, problem.observations);
  Sorting by_point(stream, count);
  launch_items(stream, count, KeyByPoint{observations, by_point.keys, by_point.values});
  const List<Index> offsets = by_point.sort_into_runs(stream, point_count);

  const Sorting by_track(stream, point_count);
  const List<Sums> totals(stream, 1);
  const int image_bits = min(bits_below(structure.image_count), 16 - KeyByTrack::kLengthBits);
  launch_items(stream, point_count,
               KeyByTrack{observations, by_point.values, offsets, image_bits,
                          bits_below(structure.image_count) - image_bits, by_track.keys,
                          by_track.values, totals},
               scratch.view());
  by_track.sort(stream, image_bits + KeyByTrack::kLengthBits);
  structure.original_points = by_track.values;
  structure.running_counts = {stream, point_count + 1};
  structure.track_offsets = {stream, point_count + 1};
  launch_items(stream, point_count + 1,
               CountTracks{by_track.values, offsets, point_count, structure.running_counts});
  stream.exclusive_scan(structure.running_counts.span());
  launch_items(stream, point_count + 1,
               TakeOffsets{structure.running_counts, structure.track_offsets});
  const auto [long_tracks, pairs] = totals.download(stream).front();
  structure.tracks = {structure.track_offsets, point_count, static_cast<int>(long_tracks)};
  structure.pair_count = pairs;

  structure.images = {stream, count};
  structure.pixels = {stream, count};
  structure.weights = {stream, static_cast<int>(problem.weights.size())};
  structure.huber_widths = {stream, static_cast<int>(problem.huber_widths.size())};
  launch_teams(
      stream, structure.tracks.tasks(),
      GatherObservations{structure.tracks, by_track.values, offsets, by_point.values, observations,
                         Borrowed(stream, problem.weights), Borrowed(stream, problem.huber_widths),
                         structure.images, by_point.keys, structure.pixels, structure.weights,
                         structure.huber_widths});
  return by_point.keys;
}

void index_by_image(const Stream& stream, const List<Index>& points, Structure& structure) {
  constexpr int kChunksWanted = 8192;  // Enough to fill a GPU.
  const int count = structure.observation_count;
  const Sorting by_image(stream, count);
  launch_items(stream, count, KeyByImage{structure.images, by_image.keys, by_image.values});
  const List<Index> runs = by_image.sort_into_runs(stream, structure.image_count);
  structure.sightings = {stream, count};
  launch_items(stream, count, MakeSightings{by_image.values, points, structure.sightings});

  const std::vector<Index> offsets = runs.download(stream);
  const Index longest = clamp(count / kChunksWanted / 32 * 32, 128, 1024);
  std::vector<Chunk> chunks;
  std::vector<Index> chunk_offsets{0};
  for (Index image = 0; image + 1 < offsets.size(); ++image) {
    for (Index begin = offsets[image]; begin < offsets[image + 1]; begin += longest) {
      chunks.push_back({image, begin, min(begin + longest, offsets[image + 1])});
    }
    chunk_offsets.push_back(static_cast<Index>(chunks.size()));
  }
  structure.chunks = {stream, chunks};
  structure.chunk_offsets = {stream, chunk_offsets};
}

}  // namespace

Structure::Structure(const Stream& stream, const SolverTask& task, const SumScratch& scratch)
    : image_count(static_cast<int>(task.problem.images.size())),
      observation_count(static_cast<int>(task.problem.observations.size())) {
  index_by_image(stream, index_by_point(stream, task.problem, scratch, *this), *this);
}

bool Structure::pairs_fit(double per_observation) const {
  return image_count <= 0xFFFF && pair_count <= std::min(per_observation * observation_count, 1e9);
}

void Structure::index_pairs(const Stream& stream) {
  const auto count = static_cast<int>(pair_count);
  const Sorting by_block(stream, count);
  List<std::uint64_t> starts;
  {
    const List<Pair> listed(stream, count);
    launch_teams(stream, tracks.tasks(),
                 ListPairs{tracks, running_counts, images, Index(image_count), by_block.keys,
                           by_block.values, listed});
    by_block.sort(stream, bits_below(square(std::uint64_t(image_count))));
    pairs = {stream, count};
    starts = {stream, count};
    launch_items(stream, count, SortPairs{by_block.keys, by_block.values, listed, pairs, starts});
  }
  const auto block_count = static_cast<int>(stream.exclusive_scan(starts.span()));
  blocks = {stream, block_count + 1};
  const Sorting by_row(stream, 2 * block_count);
  launch_items(stream, count + 1,
               ListBlocks{by_block.keys, starts, count, block_count, Index(image_count), blocks,
                          by_row.keys, by_row.values});
  row_offsets = by_row.sort_into_runs(stream, image_count);
  row_entries = {stream, 2 * block_count};
  launch_items(stream, 2 * block_count, MakeRowEntries{by_row.values, blocks, row_entries});
}

}  // namespace epiloom::bundle
