#include "epiloom/linear_system_builder.hpp"
#include "epiloom/plugin.hpp"

using namespace epiloom;

/// Adds up blocks in parallel, then the blocks in order, so that the threads do not change a bit.
class BlockSums final : public LinearSystemBuilder {
 public:
  struct Options {
    int block_size = 4096;

    static auto fields() {
      return std::tuple{
          Field{"block_size", &Options::block_size, 1, 1e6, "Matches that one thread adds up."}};
    }
  };

  explicit BlockSums(const Options& options) : options_(options) {}

 private:
  LinearSystem build(const Stream& stream, const PlaneMatches& matches,
                     const BasicLoss<float>& loss) const override {
    const int count = int(matches.source.shape().count());
    const int size = options_.block_size;
    std::vector<LinearSystem> blocks(divide_up(count, size));
    stream.device().parallel_for(int(blocks.size()), [&](int block) {
      for (int i = block * size; i < min(count, (block + 1) * size); ++i) {
        const Vec3f& source = matches.source.values()[i];
        const Vec3f& normal = matches.normals.values()[i];
        const float distance = normal.dot(matches.target.values()[i] - source);
        const float weight = (matches.weights.empty() ? 1 : matches.weights.values()[i]) *
                             loss(square(distance)).slope;
        if (!std::isfinite(distance + weight) || weight <= 0) continue;
        blocks[block].add(source, normal, distance, weight);
        blocks[block].squared_residuals += square(distance);
        blocks[block].inliers += 1;
      }
    });

    LinearSystem total{};
    for (const LinearSystem& block : blocks) {
      total.ata.packed.add(1, block.ata.packed);
      total.atb.add(1, block.atb);
      total.squared_residuals += block.squared_residuals;
      total.inliers += block.inliers;
    }
    return total;
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<BlockSums>("@NAME@", RunsOn::cpu, "Adds up the equations block by block.");
}
