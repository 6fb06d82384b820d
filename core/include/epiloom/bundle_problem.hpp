#pragma once

#include <cstdint>
#include <vector>

#include "epiloom/camera.hpp"

// A bundle-adjustment problem, in host memory. Members refer to each other by index.

namespace epiloom {

/// A rig, or a lone camera, at one moment.
struct Capture {
  Rigid3d rig_from_world;
  Vec3d velocity = Vec3d::Zero();  ///< In the world's frame, per second; for rolling shutters.
};

/// All that an adjustment changes.
struct BundleState {
  std::vector<Camera> cameras;  ///< The BAL camera is RADIAL, with its principal point at 0.
  std::vector<Rigid3d> sensors_from_rigs;
  std::vector<Capture> captures;
  std::vector<Vec3d> points;
};

/// Which parameters may change. An empty list frees all of its kind.
struct BundleFreedom {
  struct Intrinsics {
    bool focal_length = true;
    bool principal_point = true;
    bool distortion = true;
  };

  std::vector<Intrinsics> cameras;
  std::vector<std::uint8_t> sensors;
  std::vector<std::uint8_t> poses;  ///< Of the captures, like `velocities`.
  std::vector<std::uint8_t> velocities;
  std::vector<std::uint8_t> points;  ///< A fixed control point has 0.
};

struct BundleImage {
  static constexpr int kRigOrigin = -1;

  int camera = 0;
  int capture = 0;
  int sensor = kRigOrigin;
  double readout_s = 0;  ///< From the top row to the bottom one. The pose holds for the middle row.
};

struct alignas(16) Observation {
  std::uint32_t image;
  std::uint32_t point;
  float x_px, y_px;
};

/// A measured position, which costs ½ huber(dᵀ information d) at a distance d.
struct PositionPrior {
  int index = 0;  ///< Of the image or the point; each has at most one.
  Vec3d position = Vec3d::Zero();
  Mat3d information = Mat3d::Identity();
  double huber_width = INFINITY;  ///< In standard deviations.
  /// The world axes on which a camera centre is `position` exactly. Only for an image at its rig's
  /// origin.
  std::array<bool, 3> held{};
};

/// A surveyed point that has no say in the adjustment, and measures its error.
struct CheckPoint {
  int point = 0;
  Vec3d position = Vec3d::Zero();
};

/// An observation costs ½ loss(weight |residual|²).
struct BundleProblem {
  BundleState start;
  BundleFreedom freedom;
  std::vector<BundleImage> images;
  std::vector<Observation> observations;
  std::vector<float> weights;       ///< For each observation; or empty, for 1.
  std::vector<float> huber_widths;  ///< For each observation, instead of the loss; or empty.
  std::vector<PositionPrior> centre_priors;   ///< GNSS, on the centres of images.
  std::vector<PositionPrior> control_points;  ///< The soft ones.
  std::vector<CheckPoint> check_points;
};

}  // namespace epiloom
