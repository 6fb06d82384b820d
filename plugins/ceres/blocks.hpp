#pragma once

#include "epiloom/bundle_solver.hpp"

namespace epiloom::reference {

/// Where each parameter sits among those of one observation. A pose is an angle-axis vector and a
/// centre.
namespace slot {
inline constexpr int kPose = 0;
inline constexpr int kCentre = 3;
inline constexpr int kVelocity = 6;
inline constexpr int kSensor = 9;
inline constexpr int kIntrinsics = 15;
inline constexpr int kCount = 31;
}  // namespace slot

/// A parameter block of Ceres. It holds only unknowns, so it needs no manifold.
struct Block {
  std::array<double, slot::kCount> values{};  ///< One for each of `slots`.
  std::vector<int> slots;
};

struct ImageParameters {
  CameraModel model = CameraModel::pinhole;
  int height = 0;
  double readout_s = 0;
  bool has_sensor = false;
  std::array<double, slot::kCount> start{};
  std::vector<Block*> blocks;  ///< They replace some of `start`.
  int unknown_count = 0;
};

/// A task's unknowns, apart from the points. The camera of a lone image joins its
/// capture's block, which gives a BAL problem its usual blocks of nine.
class Blocks {
 public:
  explicit Blocks(const SolverTask& task);

  const ImageParameters& of(std::size_t image) const { return images_[image]; }
  /// Copies their values into a state that has the start's.
  void store(BundleState& state) const;

 private:
  const BundleProblem& problem_;
  /// In one array, as Ceres orders blocks by their addresses, and its rounding follows the order.
  std::vector<Block> all_;
  std::span<Block> captures_;
  std::span<Block> sensors_;
  std::span<Block> cameras_;
  std::vector<ImageParameters> images_;
};

}  // namespace epiloom::reference
