#include <random>

#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/mesh.hpp"
#include "tsdf/volume.hpp"

// Surfaces of fields that are given exactly, in blocks of any levels.

namespace epiloom::test {
namespace {

using tsdf::Block;
using Field = std::function<double(const Vec3d&)>;

/// The blocks of a level from (0, 0, 0) on, `side` of them along each axis.
std::vector<Block> cube_of_blocks(int level, int side) {
  std::vector<Block> blocks(side * side * side);
  for (int i = 0; i < std::ssize(blocks); ++i) {
    blocks[i] = {level, {i % side, i / side % side, i / side / side}};
  }
  return blocks;
}

/// One block of level 3, which is 64 wide, and some of the finer ones in it.
std::vector<Block> mixed_blocks(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Block> blocks = cube_of_blocks(3, 1);
  for (const auto& [level, one_in] : {std::pair(2, 2), std::pair(1, 6), std::pair(0, 24)}) {
    std::ranges::copy_if(cube_of_blocks(level, 8 >> level), std::back_inserter(blocks),
                         [&, one_in = one_in](const Block&) { return random() % one_in == 0; });
  }
  return blocks;
}

/// Voxels of level 0 are 1 wide.
MeshData surface_of(const Device& device, const std::vector<Block>& blocks, const Field& field,
                    const Json& options = {{"min_piece_triangles", 1}}) {
  const Stream host;
  const tsdf::VolumeInfo info{{Vec3d::Zero(), 1, 3}, 2};
  const int count = int(blocks.size());
  const tsdf::VoxelBlocks volume{Array<tsdf::VolumeInfo>::copy_of(host, std::span(&info, 1)),
                                 {host, Shape{count}},
                                 {host, Shape{tsdf::kBlockVoxels, count}},
                                 {host, Shape{1024}}};
  host.fill(volume.table.buffer(), 0xFF);
  for (int index = 0; index < count; ++index) {
    const Block& block = blocks[index];
    volume.keys.writable()[index] = block.key();
    tsdf::table_in(volume.table).insert(block.key(), 1024).entry->block = index;
    for (int i = 0; i < tsdf::kBlockVoxels; ++i) {
      const Vec3d centre =
          info.grid.centre_of(block.first_voxel() + tsdf::place_in_cube(i), block.level);
      volume.voxels.writable()(i, index) = {
          .distance = float(field(centre)), .weight = 1, .views = 2};
    }
  }
  StageRunner runner(device);
  return extract(runner, {{"volume", tsdf::Volume{runner.hold(volume)}}}, options);
}

Field ball(const Vec3d& centre, double radius) {
  return [=](const Vec3d& point) { return (point - centre).norm() - radius; };
}

/// Random between `low` and `high` on each axis, and outside the surface elsewhere.
Field noise_within(double low, double high) {
  return [=, random = std::mt19937(7)](const Vec3d& point) mutable {
    const bool is_within = point.minCoeff() > low && point.maxCoeff() < high;
    return is_within ? std::uniform_real_distribution(-1.0, 1.0)(random) : 1;
  };
}

BACKEND_TEST_CASE("each case of a cube fits each other", "[tsdf]") {
  // 9,000 random cubes hold each of the 256 cases about 35 times.
  const MeshData mesh = surface_of(device, cube_of_blocks(0, 3), noise_within(1, 23));
  CHECK(mesh.triangles.size() > 20'000);
  CHECK(mesh.open_edges() == 0);
  CHECK(mesh.repeated_edges() == 0);
}

BACKEND_TEST_CASE("levels meet without cracks", "[tsdf]") {
  const std::vector<Block> blocks = mixed_blocks(GENERATE(1, 2));
  const MeshData foam = surface_of(device, blocks, noise_within(8, 56));
  CHECK(foam.triangles.size() > 10'000);
  CHECK(foam.open_edges() == 0);

  const Field field = ball({32.2, 31.7, 32.1}, 23);
  const MeshData sphere = surface_of(device, blocks, field);
  CHECK(sphere.open_edges() == 0);
  // Euler's formula: one closed piece without handles or unused vertices.
  CHECK(2 * sphere.vertices.size() == sphere.triangles.size() + 4);
  // Along an edge of length h, the distance bends by up to h² / 8r: 0.35 for the coarsest.
  CHECK(sphere.measure([&](const MeshVertex& at) { return std::abs(field(at.position)); }).back() <
        0.4);
}

BACKEND_TEST_CASE("a sphere has its size and faces outwards", "[tsdf]") {
  const Vec3d centre(16.5, 16.5, 16.5);  // With a whole radius, some distances are exactly 0.
  const MeshData mesh = surface_of(device, cube_of_blocks(0, 4), ball(centre, 13));
  CHECK(mesh.open_edges() + mesh.repeated_edges() == 0);
  // Triangles cut about h² / 8r = 0.01 into it, which is 0.2% of its volume.
  CHECK_THAT(mesh.volume() / (4 * std::numbers::pi * 13 * 13 * 13 / 3), WithinAbs(1, 0.005));
  // A triangle spans up to 1.7 / 13 rad.
  CHECK(mesh.measure([&](const MeshVertex& at) {
              return (at.normal.cast<double>() - (at.position - centre).normalized()).norm();
            })
            .back() < 0.1);
}

BACKEND_TEST_CASE("small pieces are dropped", "[tsdf]") {
  const Field large = ball({9, 9, 9}, 7);
  const Field both = [&](const Vec3d& at) { return min(large(at), ball({20, 20, 20}, 1.5)(at)); };
  const std::vector<Block> blocks = cube_of_blocks(0, 3);
  const MeshData alone = surface_of(device, blocks, large);
  const std::size_t small =
      surface_of(device, blocks, both).triangles.size() - alone.triangles.size();
  const auto keeping = [&](std::size_t least) {
    return surface_of(device, blocks, both, {{"min_piece_triangles", least}});
  };
  CHECK(keeping(small).triangles.size() == alone.triangles.size() + small);
  CHECK(keeping(small + 1).hash() == alone.hash());
  CHECK_THAT(REFUSAL(keeping(100'000)), Has("min_piece_triangles"));
  CHECK_THAT(REFUSAL(surface_of(device, blocks, ball({99, 0, 0}, 1))), Has("no surface"));
}

BACKEND_TEST_CASE("decimation keeps the shape", "[tsdf]") {
  const Field field = ball({16, 16, 16}, 13);
  const MeshData full = surface_of(device, cube_of_blocks(0, 4), field);
  const MeshData light = surface_of(device, cube_of_blocks(0, 4), field, {{"decimate_to", 0.2}});
  CHECK_THAT(double(light.triangles.size()) / double(full.triangles.size()), WithinAbs(0.2, 0.01));
  CHECK(light.open_edges() == 0);
  CHECK(2 * light.vertices.size() == light.triangles.size() + 4);
  // Five times the area of a triangle cuts five times as deep: 1% of the volume.
  CHECK_THAT(light.volume() / full.volume(), WithinAbs(1, 0.02));
}

}  // namespace
}  // namespace epiloom::test
