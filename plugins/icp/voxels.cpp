#include "voxels.hpp"

#include <fmt/format.h>

#include "epiloom/error.hpp"

namespace epiloom::icp {

Surface::Surface(const Stream& stream, int count) {
  if (count > kMaxTreePoints) {
    throw InputError(fmt::format("a cloud has {} voxels, and {} is the limit; raise voxel_size",
                                 count, kMaxTreePoints));
  }
  Tree tree = Tree::for_points(count);
  tree.leaves = leaves_ = List<Leaf>(stream, tree.leaf_count());
  tree.nodes = nodes_ = List<Boxes>(stream, tree.node_count());
  normals_ = List<Vec3f>(stream, count);
  view_ = {tree, normals_};
}

VoxelOrder::VoxelOrder(const Stream& stream, const RawClouds& clouds, double cell_size)
    : clouds_(clouds), order_(stream, clouds.count()), breaks_(stream, clouds.count()) {
  const int count = clouds.count();
  const List<std::uint64_t> codes(stream, count);
  const List<std::uint32_t> words(stream, count);
  launch_items(stream, count,
               FindCodes{clouds, static_cast<float>(1 / cell_size), codes, words, order_});
  stream.sort_by_key(words.span(), order_.span(), 32);
  launch_items(stream, count, GatherHighWords{codes, order_, words});
  stream.sort_by_key(words.span(), order_.span(), kCodeBits - 32);
  launch_items(stream, count, FindBreaks{codes, order_, breaks_});

  const List<VoxelCounts> counts(stream, chunks().count());
  launch_teams(stream, counts.size(), CountVoxels{chunks(), counts});
  by_chunk_ = counts.download(stream);
  for (int chunk = 0; chunk < counts.size(); ++chunk)
    counts_[chunk < chunks().of_source() ? 0 : 1].add(1, by_chunk_[chunk]);
}

std::array<Surface, 2> VoxelOrder::average(const Stream& stream, int level) const {
  std::array surfaces{Surface(stream, counts_[0][level]), Surface(stream, counts_[1][level])};
  std::vector<int> first_voxels{0};
  for (const VoxelCounts& counts : by_chunk_)
    first_voxels.push_back(first_voxels.back() + counts[level]);
  const List<int> starts(stream, first_voxels.back());
  const Borrowed<int> firsts(stream, first_voxels);
  launch_teams(stream, chunks().count(), ListVoxels{chunks(), level, firsts, starts});
  for (const int cloud : {0, 1}) {
    const SurfaceView& surface = surfaces[cloud].view();
    launch_items(stream, surface.tree.leaf_count() * kFan,
                 AverageVoxels{clouds_, order_, starts + cloud * counts_[0][level],
                               cloud * clouds_.source.count + counts_[cloud][0], surface});
    bound_nodes(surface.tree, [&](int items, const BoundChildren& kernel) {
      launch_items(stream, items, kernel);
    });
  }
  return surfaces;
}

}  // namespace epiloom::icp
