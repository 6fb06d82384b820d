#include "epiloom/tracker.hpp"
#include "scenes/poses.hpp"
#include "scenes/room.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

class TrackedRoom {
 public:
  explicit TrackedRoom(const Device& device, Shape shape = {161, 123},
                       const Json& options = Json::object())
      : stream_(device),
        shape_(shape),
        tracker_(registry().create_as<Tracker>("projective_icp", options)),
        tracking_(tracker_->start(room_camera(shape), shape)) {}

  TrackedFrame see(const Rigid3d& pose, const Room& room = Room(), double noise = 0.002) {
    return tracking_->track(
        stream_, room.render_depth(room_camera(shape_), shape_, pose, {noise, ++frames_}).depth);
  }

 private:
  Stream stream_;
  Shape shape_;
  std::shared_ptr<Tracker> tracker_;
  std::unique_ptr<Tracking> tracking_;
  unsigned frames_ = 0;
};

/// Turning left, with the furniture in view.
Rigid3d panned(int frame) { return pose_of(-2.0 * frame, Vec3d::UnitY(), {0.01 * frame, 0, 0}); }

/// Pixels are 15 mm wide on the far wall.
constexpr double kTolerance = 3e-3;

}  // namespace

BACKEND_TEST_CASE("projective_icp follows the camera at any size, with the same bits each time",
                  "[icp]") {
  const Shape shape = GENERATE(Shape{97, 75}, Shape{161, 123}, Shape{323, 241});
  TrackedRoom first(device, shape);
  TrackedRoom second(device, shape);
  for (int frame = 0; frame < 8; ++frame) {
    CAPTURE(shape.width, frame);
    const TrackedFrame tracked = first.see(room_pose(frame));
    REQUIRE(tracked.fit.status == FitStatus::converged);
    CHECK(distance_between(tracked.pose.world_from_camera, room_pose(frame)) < kTolerance);
    CHECK(tracked.fit.fitness > 0.6);
    CHECK(tracked.fit.rms < 0.003);
    CHECK(second.see(room_pose(frame)).fit.information == tracked.fit.information);
  }
}

BACKEND_TEST_CASE("projective_icp does not drift while the camera stays", "[icp]") {
  TrackedRoom room(device);
  CHECK(room.see({}).is_keyframe);
  for (int frame = 0; frame < 12; ++frame) {
    const TrackedFrame tracked = room.see({});
    CHECK(!tracked.is_keyframe);
    CHECK(distance_between(tracked.pose.world_from_camera, {}) < kTolerance / 5);
  }
}

BACKEND_TEST_CASE("projective_icp loses what it cannot place, and finds its way back", "[icp]") {
  TrackedRoom room(device);
  const Rigid3d outside = pose_of(0, Vec3d::UnitX(), {0, 0, 50});
  CHECK(room.see(outside).fit.status == FitStatus::too_little_overlap);
  int keyframes = 0;
  for (int frame = 0; frame < 14; ++frame) {
    const TrackedFrame tracked = room.see(panned(frame));
    REQUIRE(tracked.pose.is_known);
    keyframes += tracked.is_keyframe ? 1 : 0;
  }
  CHECK(keyframes > 2);
  CHECK(!room.see(outside).pose.is_known);
  CHECK(!room.see({}, Room(RoomKind::corridor)).pose.is_known);
  for (const int frame : {13, 1, 2}) {  // First where it was, then far from there.
    const TrackedFrame tracked = room.see(panned(frame));
    CHECK(tracked.pose.is_known);
    CHECK(distance_between(tracked.pose.world_from_camera, panned(frame)) < 2 * kTolerance);
  }
}

BACKEND_TEST_CASE("projective_icp calls neither a wall nor a corridor a good fit", "[icp]") {
  const Room scene(GENERATE(RoomKind::plane, RoomKind::corridor));
  const double noise = GENERATE(0.0, 0.004);
  CAPTURE(noise);
  TrackedRoom room(device, {323, 241});
  room.see(room_pose(0), scene, noise);
  const TrackedFrame tracked = room.see(room_pose(1), scene, noise);
  CHECK(tracked.fit.status == FitStatus::degenerate);
  CHECK(!tracked.pose.is_known);
}

BACKEND_TEST_CASE("projective_icp takes frames too small to track", "[icp]") {
  TrackedRoom room(device, GENERATE(Shape{1, 1}, Shape{2, 5}, Shape{300, 2}));
  CHECK(!room.see({}).pose.is_known);
}

}  // namespace epiloom::test
