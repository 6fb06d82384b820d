#include "epiloom/tracker.hpp"

#include <fmt/format.h>

#include <utility>

#include "../placement.hpp"
#include "fit_causes.hpp"

namespace epiloom {
namespace {

class CheckedTracking final : public Tracking {
 public:
  CheckedTracking(const Stage& tracker, Shape shape, std::unique_ptr<Tracking> tracking)
      : tracker_(tracker), shape_(shape), tracking_(std::move(tracking)) {}

  TrackedFrame track(const Stream& stream, const DepthFrame& frame) override {
    if (frame.depth.shape() != shape_) {
      throw InputError(fmt::format("the frame is {}x{}, but the sequence is {}x{}",
                                   frame.depth.width(), frame.depth.height(), shape_.width,
                                   shape_.height));
    }
    if (backend_.value_or(stream.backend()) != stream.backend()) {
      throw InputError("the frames of a sequence must all come on one back end");
    }
    backend_ = stream.backend();
    return on_backend_of(tracker_, stream, frame, [&](const Stream& own, const DepthFrame& placed) {
      return tracking_->track(own, placed);
    });
  }

 private:
  const Stage& tracker_;
  Shape shape_;
  std::unique_ptr<Tracking> tracking_;
  std::optional<Backend> backend_;
};

void report_tracking(Task& task, const RgbdSequence& sequence, const FrameFits& fits) {
  std::map<FitStatus, std::vector<std::size_t>> lost_by_cause;
  int lost = 0;
  int keyframes = 0;
  int fitted = 0;
  double fitness = 0;
  double rms = 0;
  for (std::size_t i = 0; i < fits.frames.size(); ++i) {
    const auto [pose, fit, is_keyframe] = task.get_in_place(fits.frames[i]).value();
    keyframes += is_keyframe ? 1 : 0;
    if (!pose.is_known) {
      ++lost;
      lost_by_cause[fit.status].push_back(i);
    } else if (std::cmp_greater(i, lost)) {  // The first usable frame has nothing to be fitted to.
      ++fitted;
      fitness += fit.fitness;
      rms += fit.rms;
    }
  }
  task.count("frames", double(fits.frames.size()));
  task.count("lost_frames", lost);
  task.count("keyframes", keyframes);
  task.count("converged", lost == 0 ? 1 : 0);
  task.count("fitness", fitness / max(fitted, 1));
  task.count("rms", rms / max(fitted, 1));
  if (lost == 0) return;
  std::string message =
      fmt::format("lost {} of {} frames, which are left out", lost, fits.frames.size());
  for (const auto& [status, frames] : lost_by_cause) {
    message += fmt::format("; in {}, first {}, {}", frames.size(),
                           sequence.frames[frames.front()].name, cause_of(status));
  }
  task.warn(message);
}

}  // namespace

std::unique_ptr<Tracking> Tracker::start(const DepthCamera& camera, Shape shape) const {
  if (shape.width < 1 || shape.height < 1 || shape != checked_shape(shape.width, shape.height)) {
    throw InputError("a depth frame is one plane of at least one pixel");
  }
  const auto [fx, fy, cx, cy] = camera.pinhole;
  if (!(fx > 0 && fy > 0 && camera.units_per_metre > 0) ||
      !std::isfinite(fx + fy + cx + cy + camera.units_per_metre)) {
    throw InputError("a depth camera needs finite numbers, and focal lengths and units above 0");
  }
  return std::make_unique<CheckedTracking>(*this, shape, begin_tracking(camera, shape));
}

// The items of the phase `track` share one tracking, so each needs the one before it and none is a
// checkpoint: a run that needs a frame tracked again goes through all frames before it.
Ports Tracker::plan(Planner& planner, const Ports& inputs) const {
  const auto& sequence = port<RgbdSequence>(inputs, "frames");
  const std::shared_ptr<Tracking> tracking = start(sequence.camera, sequence.shape);
  const auto [fx, fy, cx, cy] = sequence.camera.pinhole;
  const Key camera = Key().add_each(std::array{fx, fy, cx, cy, sequence.camera.units_per_metre});
  Trajectory trajectory;
  FrameFits fits;
  Pending<Held<TrackedFrame>> tracked;
  for (const RgbdSequence::Frame& frame : sequence.frames) {
    Work work{.phase = "track", .name = frame.name, .needs = {frame.depth}, .key = camera};
    if (tracked) work.needs.push_back(tracked);
    tracked = planner.add(work, [tracking, depth = frame.depth](Task& task) {
      return Held<TrackedFrame>::of(task, tracking->track(task.stream(), task.get(depth)));
    });

    work = {.phase = "keep",
            .name = frame.name,
            .needs = {tracked},
            .effort = 0.01,
            .checkpoint = true,
            .only_checks = true};
    const auto kept =
        planner.add(work, [tracked](Task& task) { return task.get_in_place(tracked); });
    fits.frames.push_back(kept);

    work = {
        .phase = "pose", .name = frame.name, .needs = {kept}, .effort = 0.01, .only_checks = true};
    trajectory.poses.push_back(planner.add(work, [kept](Task& task) {
      return Held<FramePose>::of(task, task.get_in_place(kept).value().pose);
    }));
  }
  planner.add_measurement({.phase = "report", .needs = {fits.frames.begin(), fits.frames.end()}},
                          [sequence, fits](Task& task) { report_tracking(task, sequence, fits); });
  return {{"trajectory", trajectory}, {"fits", fits}};
}

}  // namespace epiloom
