#pragma once

#include "epiloom/work.hpp"

namespace epiloom {

struct DepthCamera {
  Pinhole<double> pinhole;
  double units_per_metre = 1000;
};

struct DepthFrame {
  Image<std::uint16_t> depth;  ///< Along z, in the camera's units; 0 where unknown.

  auto parts() { return std::tie(depth); }
};

/// The frames of one depth camera, in order of time.
struct RgbdSequence {
  static constexpr std::string_view kPortType = "rgbd_sequence";

  struct Frame {
    std::string name;  ///< Its timestamp, as written.
    Pending<DepthFrame> depth;
    Pending<Image<Color>>
        color;  ///< Registered to the depth, and of its size. False if it has none.
  };
  DepthCamera camera;
  Shape shape;
  std::vector<Frame> frames;
};

struct FramePose {
  Rigid3d world_from_camera;
  bool is_known = false;  ///< False for a lost frame, which has the last known pose.
};

struct Trajectory {
  static constexpr std::string_view kPortType = "trajectory";

  std::vector<Pending<Held<FramePose>>> poses;  ///< For each frame.
};

}  // namespace epiloom
