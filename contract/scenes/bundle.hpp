#pragma once

#include "epiloom/bundle_problem.hpp"
#include "epiloom/bundle_residuals.hpp"

namespace epiloom {
inline namespace scenes {

/// Captures on a wavy ring of radius 6, which look at points in a cube of side 4.
struct BundleRecipe {
  int seed = 1;
  int captures = 8;
  int points = 100;
  int cameras = 1;  ///< Image i uses camera i % cameras.
  CameraModel model = CameraModel::radial;
  int sensors = 0;       ///< Images of each capture, besides the one at the rig's origin.
  int track_length = 0;  ///< How many neighbouring captures see a point; 0 for all.
  double readout_s = 0;  ///< With one, the captures move at a few units a second.
  double noise_px = 0;   ///< The standard deviation. Rounding to float adds up to 6e-5.
  /// At 1, poses and points start about 0.03 off, and focal lengths and distortion about 1%.
  /// Principal points and velocities start at the truth.
  double disturbance = 1;
  Vec3d origin = Vec3d::Zero();
};

struct BundleScene {
  BundleProblem problem;
  BundleState truth;

  /// Puts the first two captures at their truth and fixes them, which settles frame and scale.
  void anchor();
  /// Puts the point at its truth and fixes it.
  void fix_point(int point);
  Vec3d true_centre(int image) const;
};

/// A camera of 1000x800 pixels on which each of the model's parameters has an effect.
Camera typical_camera(CameraModel model);
/// The same recipe gives the same scene.
BundleScene make_bundle(const BundleRecipe& recipe = {});

Rigid3d camera_from_world(const BundleState& state, const BundleImage& image);
Vec3d centre_of(const Rigid3d& pose);
/// The largest distance between two states' points, capture centres and sensor positions.
double max_distance(const BundleState& a, const BundleState& b);
bool same_bits(const Rigid3d& a, const Rigid3d& b);
/// By the problem's definition, with none of the code that the solvers share but `project`.
double cost_of(const BundleProblem& problem, const BundleState& state, const Loss& loss = {});

}  // namespace scenes
}  // namespace epiloom
