#include "marching.hpp"

#include "epiloom/error.hpp"
#include "piece_kernels.hpp"
#include "transfers.hpp"

namespace epiloom::tsdf {
namespace {

/// With a 0 at the end, so that after a scan each count is the difference of two entries.
Array<std::uint64_t> make_counts(const Stream& stream, int count) {
  Array<std::uint64_t> counts(stream, {count + 1});
  stream.fill(part_of(counts, count, {1}).buffer(), 0);
  return counts;
}

/// Scans the counts, and allocates for their total.
TriangleMesh make_room(const Stream& stream, const Array<std::uint64_t>& counts) {
  const std::uint64_t total =
      stream.exclusive_scan({counts.writable().data, counts.shape().count()});
  if (max(Counts::triangles(total), Counts::vertices(total)) >= INT_MAX / 3) {
    throw InputError("the mesh has over 700 million triangles; use larger voxels");
  }
  return {{stream, Shape{int(Counts::vertices(total))}},
          {stream, Shape{int(Counts::triangles(total))}}};
}

TriangleMesh keep_large_pieces(const Stream& stream, const TriangleMesh& all,
                               const NormalSum* normal_sums, const Vec3d& origin,
                               int min_triangles) {
  const List<SetNode> sets(stream, all.vertices.width());
  const Pieces pieces{all.vertices.view(), all.triangles.view(), sets, unsigned(min_triangles)};
  launch_items(stream, all.vertices.width(), StartPieces{pieces});
  launch_items(stream, all.triangles.width(), JoinPieces{pieces});
  launch_items(stream, all.triangles.width(), MeasurePieces{pieces});

  const int indices = max(all.vertices.width(), all.triangles.width());
  const Array<std::uint64_t> counts = make_counts(stream, indices);
  launch_items(stream, indices, CountKept{pieces, counts.writable().data});
  TriangleMesh kept = make_room(stream, counts);
  launch_items(stream, indices,
               CopyKept{pieces, counts.view().data, normal_sums, origin,
                        kept.vertices.writable().data, kept.triangles.writable().data});
  return kept;
}

}  // namespace

MarchedSurface march(const Stream& stream, const VoxelBlocks& volume, const SurfaceRules& rules) {
  const VolumeInfo info = download(stream, volume.info).front();
  const int blocks = volume.keys.width();
  const int rows = blocks * kRowsPerBlock;
  const int lines = blocks * kLinesPerBlock;
  const List<Holder> neighbours(stream, blocks * kNeighbours);
  const List<RowMarks> marks(stream, rows);
  const Leaves leaves{info.grid, volume.keys.view().data, volume.voxels.view(), neighbours, marks};
  launch_items(stream, rows, MarkVoxels{leaves, min(rules.min_views, info.views)});
  launch_items(stream, blocks, HideCovered{leaves, table_in(volume.table)});
  launch_items(stream, neighbours.size(), FindNeighbours{leaves, table_in(volume.table)});

  const auto cases = Array<CubeCase>::copy_of(stream, cube_cases());
  const Array<std::uint64_t> counts = make_counts(stream, lines);
  const Cells cells{leaves, cases.view().data, counts.writable().data};
  launch_items(stream, lines, CountTriangles{cells});
  launch_items(stream, rows, CountVertices{cells});
  const TriangleMesh all = make_room(stream, counts);
  const List<NormalSum> normal_sums(stream, all.vertices.width());
  launch_items(stream, rows, MakeVertices{cells, all.vertices.writable().data, normal_sums});
  launch_items(
      stream, lines,
      MakeTriangles{cells, all.vertices.view().data, all.triangles.writable().data, normal_sums});

  const TriangleMesh kept =
      keep_large_pieces(stream, all, normal_sums, info.grid.origin, rules.min_piece_triangles);
  return {kept, all.vertices.width() - kept.vertices.width()};
}

}  // namespace epiloom::tsdf
