#pragma once

#include "epiloom/alignment.hpp"
#include "epiloom/linear_system_builder.hpp"
#include "epiloom/options.hpp"
#include "epiloom/rgbd.hpp"

namespace epiloom {

struct TrackerOptions {
  std::string builder{UsesBuilder::kBuiltIn};

  static auto fields() {
    return std::tuple{Field{"builder", &TrackerOptions::builder,
                            "The stage type that builds point-to-plane systems."}};
  }
};

struct TrackedFrame {
  FramePose pose;  ///< The world is the first usable frame's camera.
  Alignment fit;   ///< To its keyframe. For a lost frame, its status says why.
  bool is_keyframe = false;
};

struct FrameFits {
  static constexpr std::string_view kPortType = "frame_fits";

  std::vector<Pending<Held<TrackedFrame>>> frames;
};

/// Follows one camera. Frames come one at a time, on any streams of one device and back end.
class Tracking {
 public:
  virtual ~Tracking() = default;

  /// `frame` has the tracking's shape, and is in the stream's memory. It waits for the pose.
  virtual TrackedFrame track(const Stream& stream, const DepthFrame& frame) = 0;
};

/// Finds the poses of a sequence of depth frames.
class Tracker : public Stage, public UsesBuilder {
 public:
  static Interface interface() {
    return {"tracker",
            {Port::of<RgbdSequence>("frames")},
            {Port::of<Trajectory>("trajectory"), Port::of<FrameFits>("fits")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const final;

  /// For frames in host or device memory. The tracker must outlive it. Throws `InputError`.
  std::unique_ptr<Tracking> start(const DepthCamera& camera, Shape shape) const;

 protected:
  virtual std::unique_ptr<Tracking> begin_tracking(const DepthCamera& camera,
                                                   Shape shape) const = 0;
};

}  // namespace epiloom
