#include "support/backends.hpp"
#include "support/program.hpp"
#include "support/room_files.hpp"

namespace epiloom::test {
namespace {

constexpr int kRoomFrames = 8;

/// The pipeline `rgbd` as far as the trajectory, on frames of the room.
struct RoomRun {
  explicit RoomRun(Shape size = {160, 120}) : shape(size) {
    write_tum_folder(input, room_camera(shape), frames);
    write_file(
        pipeline,
        R"({"version": 1, "extends": "rgbd", "stages": {"volume": null, "surface": null, "save_mesh": null}})");
  }

  Json run(const Arguments& more) const {
    return run_pipeline(pipeline, input, output, more, with_test_plugins());
  }
  Outcome try_run(const Arguments& more) const {
    return run_program(run_command(pipeline, input, output, more), with_test_plugins());
  }
  std::map<std::string, Rigid3d> poses() const {
    return read_trajectory(output / "trajectory.txt");
  }
  void blank(int frame) const {
    Stream().fill(frames[frame].depth.depth.buffer(), 0);
    write_tum_folder(input, room_camera(shape), frames);
  }
  /// The tracker `first_pixel` finds these only if it saw every frame from the first.
  void check_first_pixel_poses() const {
    const auto depth = [&](int frame) { return frames[frame].depth.depth.values()[0] / 5000.0; };
    for (int i = 0; i < kRoomFrames; ++i) {
      CHECK_THAT(poses().at(tum_timestamp(i)).translation.z(),
                 WithinAbs(depth(0) - depth(i), 1e-8));
    }
  }

  Shape shape;
  std::vector<RoomFrame> frames = room_frames(Room(), shape, kRoomFrames);
  TempFolder folder;
  fs::path pipeline = folder / "track.json";
  fs::path input = folder / "in";
  fs::path output = folder / "out";
};

BACKEND_TEST_CASE("rgbd follows the camera, and reports and leaves out a lost frame", "[rgbd]") {
  const RoomRun room;
  room.blank(3);
  const Json record = room.run({"--device", std::string(to_string(device.backend()))});
  CHECK(metric(record, "track", "lost_frames") == 1);
  CHECK(metric(record, "track", "converged") == 0);
  REQUIRE(record["warnings"].size() == 1);
  CHECK_THAT(record["warnings"].dump(),
             Has("lost 1 of 8 frames") && Has(tum_timestamp(3)) && Has("too little overlap"));

  const std::map<std::string, Rigid3d> poses = room.poses();
  CHECK(poses.size() == kRoomFrames - 1);
  std::istringstream fits(read_file(room.output / "tracking.jsonl"));
  for (int i = 0; i < kRoomFrames; ++i) {
    Json fit;
    fits >> fit;
    CHECK(fit["timestamp"] == tum_timestamp(i));
    CHECK(fit["lost"] == (i == 3));
    if (i == 3) continue;
    // A pixel spans 20 mm and 8 mrad, and the camera moves by more than that a frame.
    const Rigid3d& pose = poses.at(tum_timestamp(i));
    CHECK((pose.translation - room_pose(i).translation).norm() < 0.004);
    CHECK(pose.rotation.angularDistance(room_pose(i).rotation) < 0.002);
    if (i > 0) CHECK(fit["information"][0][0] > 0);
  }
}

BACKEND_TEST_CASE("rgbd uses a plugin's builder, and gets the same poses", "[rgbd]") {
  const RoomRun room;
  const auto with = [&](const std::string& builder) {
    return Arguments{"--device", std::string(to_string(device.backend())), "--set",
                     "track.builder=" + builder};
  };
  room.run(with("point_to_plane"));
  const Rigid3d built_in = room.poses().at(tum_timestamp(kRoomFrames - 1));
  room.run(with("plain_builder"));
  const Rigid3d plain = room.poses().at(tum_timestamp(kRoomFrames - 1));
  // Rounding may move a few matches to the next pixel; the noise is 1e-3.
  CHECK((plain.translation - built_in.translation).norm() < 1e-4);
  CHECK(plain.rotation.angularDistance(built_in.rotation) < 1e-4);
  CHECK_THAT(room.try_run(with("broken_builder")).err, Has("the builder broke"));
}

TEST_CASE("tracking stays right when earlier work is reused", "[rgbd][reuse]") {
  const RoomRun room({16, 12});
  const Arguments arguments{"--set",     "track.type=first_pixel", "--memory", "1",
                            "--threads", GENERATE("1", "4")};

  SECTION("after a run that failed halfway, with its results spilled") {
    const fs::path image = room.input / "depth/5.png";
    const std::string whole = read_file(image);
    write_file(image, std::string(whole).replace(60, 4, "oops"));
    CHECK_THAT(room.try_run(arguments).err, Has("depth/5.png"));
    write_file(image, whole);
    room.run(arguments);
  }
  SECTION("after a frame changed") {
    room.run(arguments);
    room.frames[5].depth.depth.writable()[0] += 100;
    write_tum_folder(room.input, room_camera(room.shape), room.frames);
    room.run(arguments);
  }
  SECTION("for a later stage alone, which decodes no frame") {
    room.run(arguments);
    fs::remove(room.output / "trajectory.txt");
    CHECK(items_run(room.run(arguments), "frames") == 0);
  }
  room.check_first_pixel_poses();
}

TEST_CASE("the benchmarks of tracking and of linear systems give the time of each",
          "[rgbd][bench]") {
  const RoomRun room;
  const auto bench = [&](const char* name, int count) {
    const Outcome outcome =
        run_program({"bench", name, "--input", room.input, "--output", room.output, "--only", "cpu",
                     "--repeats", "1", "--warmups", "0"});
    CHECK_THAT(outcome.out, Has("each"));
    const Json row =
        Json::parse(read_file(room.output / "bench.json"))["inputs"].front()["alternatives"]["cpu"];
    CHECK(row.at("seconds_each")["median"] == row.at("seconds")["median"].get<double>() / count);
    return row.at("metrics");
  };
  CHECK(bench("track", kRoomFrames)["lost_frames"] == 0);
  const Json metrics = bench("linear_system", 100);
  CHECK(metrics["inliers"] > 0.8 * 160 * 120);  // Only the edges of things are too far apart.
  CHECK(metrics["rms"] < 0.04);                 // The step is 25 mm and a degree.
}

}  // namespace
}  // namespace epiloom::test
