#include "scenes/room.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/mesh.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

/// Frames of a room, with their true poses.
struct Recording {
  static constexpr Shape kShape{161, 121};  // Odd, so that blocks of GPU threads are partly filled.

  Room room;
  std::vector<RoomFrame> frames;
  std::vector<FramePose> poses;

  void add(const Rigid3d& pose, const RoomNoise& noise = {}) {
    frames.push_back(room.render_depth(room_camera(kShape), kShape, pose, noise));
    poses.push_back({pose, true});
  }

  MeshData mesh(const Device& device, const Json& options = Json::object()) const {
    StageRunner runner(device);
    Planner& tracker = runner.job().add_stage({.id = "poses", .runs_on_cuda = false});
    RgbdSequence sequence{room_camera(kShape), kShape};
    Trajectory trajectory;
    for (const RoomFrame& frame : frames) {
      sequence.frames.push_back({std::to_string(sequence.frames.size()), runner.hold(frame.depth),
                                 runner.hold(frame.color)});
    }
    for (const FramePose& pose : poses) {
      trajectory.poses.push_back(
          tracker.add({.name = std::to_string(trajectory.poses.size())},
                      [pose](Task& task) { return Held<FramePose>::of(task, pose); }));
    }
    return extract(runner, runner.add("integrate_frames", options,
                                      {{"frames", sequence}, {"trajectory", trajectory}}));
  }

  std::vector<double> errors(const MeshData& mesh) const {
    return mesh.measure([&](const MeshVertex& at) { return room.distance(at.position); });
  }
};

const Recording& noisy_room() {
  static const Recording kRecording = [] {
    Recording recording;
    for (unsigned frame = 0; frame < 6; ++frame)
      recording.add(room_pose(8 * int(frame)), {0.005, frame});
    return recording;
  }();
  return kRecording;
}

/// The plane z = 2 from these distances, twice each.
Recording wall_from(std::initializer_list<double> distances) {
  Recording recording{Room(RoomKind::plane)};
  for (const double distance : distances) {
    for (const double x : {0.0, 0.013}) recording.add({.translation = {x, 0, 2 - distance}});
  }
  return recording;
}

MeshData mesh_of(const Device& device, const SceneData& scene,
                 const Json& options = Json::object()) {
  StageRunner runner(device);
  const Ports inputs{{"scene", runner.hold(scene)}, {"depth", runner.hold(scene.truth)}};
  return extract(runner, runner.add("integrate_depth", options, inputs));
}

double worst_plane_error(const MeshData& mesh) {
  return mesh.measure([](const MeshVertex& at) { return distance_from_plane(at.position); }).back();
}

void scale_depth(const DepthMap& map, int first_x, int last_x, float factor) {
  for (int y = 20; y < 55; ++y) {
    for (int x = first_x; x <= last_x; ++x) map.depth.writable()(x, y) *= factor;
  }
}

BACKEND_TEST_CASE("noisy frames average to the room", "[tsdf]") {
  const Recording& recording = noisy_room();
  const MeshData mesh = recording.mesh(device, {{"voxel_size", 0.03}});
  const std::vector<double> errors = recording.errors(mesh);
  // One frame's median error is 3.4 mm. Edges are rounded off, or swollen, by about a voxel.
  CHECK(errors[errors.size() / 2] < 0.002);
  CHECK(errors[errors.size() * 99 / 100] < 0.03);
  CHECK(mesh.area() > 6);  // The far wall alone is 6.4 m², and what hides it has as much.
  const std::vector<double> tints = mesh.measure([](const MeshVertex& at) {
    return (at.color.rgb().cast<double>() - room_color(at.position)).cwiseAbs().maxCoeff();
  });
  CHECK(tints[tints.size() * 9 / 10] < 5);  // A pixel of 2 cm spans up to 10 levels.
}

BACKEND_TEST_CASE("a lost frame leaves no trace", "[tsdf]") {
  Recording recording = wall_from({2});
  const std::string expected = recording.mesh(device).hash();
  recording.frames.insert(recording.frames.begin(), noisy_room().frames[0]);
  recording.poses.insert(recording.poses.begin(), {{.translation = {1, 2, 3}}, false});
  CHECK(recording.mesh(device, {{"batch", GENERATE(1, 16)}}).hash() == expected);

  for (FramePose& pose : recording.poses) pose.is_known = false;
  CHECK_THAT(REFUSAL(recording.mesh(device)), Has("the volume is empty"));
  recording.poses.pop_back();
  CHECK_THAT(REFUSAL(recording.mesh(device)), Has("another sequence"));
}

BACKEND_TEST_CASE("a closer look refines a surface and opens no hole", "[tsdf]") {
  const Json one_by_one{{"batch", 1}};
  const MeshData from_afar = wall_from({2}).mesh(device, one_by_one);
  const Recording approach = wall_from({2, 0.5});
  const MeshData refined = approach.mesh(device, one_by_one);
  // A twentieth of the wall gets 16 times the triangles.
  CHECK(double(refined.triangles.size()) > 1.5 * double(from_afar.triangles.size()));
  CHECK(refined.open_edges() == from_afar.open_edges());
  CHECK_THAT(refined.area(), WithinAbs(from_afar.area(), 1e-3));
  CHECK(approach.errors(refined).back() < 3e-4);  // Depth comes in steps of 0.2 mm.
}

BACKEND_TEST_CASE("the volume grows with the path, up to its limit", "[tsdf]") {
  const Recording spot = wall_from({2});
  Recording path{Room(RoomKind::plane)};
  constexpr int kStops = 25;
  for (int stop = 0; stop < kStops; ++stop) {
    for (int i = 0; i < 2; ++i) {
      path.frames.push_back(spot.frames[i]);
      path.poses.push_back(spot.poses[i]);
      path.poses.back().world_from_camera.translation.x() += 64.0 * stop;
    }
  }
  // Each stop has about 700 blocks, and the table starts with room for 16,384.
  Json options{{"voxel_size", 1.0 / 64}, {"batch", 3}};
  CHECK(path.mesh(device, options).triangles.size() ==
        kStops * spot.mesh(device, options).triangles.size());
  options["max_gigabytes"] = 0.02;
  CHECK_THAT(REFUSAL(path.mesh(device, options)), Has("more than 0.02 GB; raise `voxel_size`"));
}

BACKEND_TEST_CASE("a surface beyond the reach of its voxels gets larger ones", "[tsdf]") {
  Recording recording = wall_from({2, 2});
  const Json options{{"voxel_size", 0.02}, {"batch", 2}};
  const double area = wall_from({2}).mesh(device, options).area();
  for (const int i : {2, 3}) recording.poses[i].world_from_camera.translation.y() = -1e5;
  // Larger voxels lose more at the rim.
  CHECK_THAT(recording.mesh(device, options).area() / area, WithinAbs(2, 0.15));
}

BACKEND_TEST_CASE("exact depth maps give their plane", "[tsdf]") {
  SceneData scene = plane_scene();
  SECTION("as they are") {}
  SECTION("with one of another size than its photo") {
    scene.truth[1] = plane_scene({.width = 202, .height = 150}).truth[1];
  }
  SECTION("with one missing") { scene.truth[0] = {}; }
  const MeshData mesh = mesh_of(device, scene);
  // Vertices keep a thousandth of a voxel from its centre; a slip of half a pixel is 5e-3.
  CHECK(worst_plane_error(mesh) < 3e-4);
  CHECK(mesh.measure([](const MeshVertex& at) {
              return (at.normal.cast<double>() - plane_normal()).norm();
            })
            .back() < 0.01);
  CHECK(mesh.triangles.size() > 101 * 75 / 16);  // Voxels are at most 4 pixels wide.
}

BACKEND_TEST_CASE("what only one view shows is left out", "[tsdf]") {
  const SceneData scene = plane_scene();
  const double area = mesh_of(device, scene).area();
  scale_depth(scene.truth[0], 15, 45, 0.6F);
  scale_depth(scene.truth[1], 55, 85, 1.5F);
  scale_depth(scene.truth[2], 50, 50, 1e30F);
  scale_depth(scene.truth[2], 30, 36, 1e-30F);
  const MeshData mesh = mesh_of(device, scene);
  // The view that looks through the plane pulls it back, by less than a voxel of 0.125.
  CHECK(worst_plane_error(mesh) < 0.125);
  CHECK_THAT(mesh.area() / area, WithinAbs(1, 0.05));
}

BACKEND_TEST_CASE("confidence weighs the views", "[tsdf]") {
  SceneData scene = plane_scene({.views = 2});
  scale_depth(scene.truth[0], 20, 80, 1.01F);
  const double evenly = worst_plane_error(mesh_of(device, scene));
  scene.truth[0].confidence = {Stream(), scene.truth[0].depth.shape()};
  Stream().fill(scene.truth[0].confidence.buffer(), 15);
  // Its share falls from 1/2 to 15/270.
  CHECK_THAT(worst_plane_error(mesh_of(device, scene)) / evenly, WithinAbs(1.0 / 9, 0.03));
}

BACKEND_TEST_CASE("a model far from the origin gives the same mesh", "[tsdf]") {
  const Vec3d offset(5e6, -4e6, 300);
  const MeshData near = mesh_of(device, plane_scene());
  const MeshData far = mesh_of(device, plane_scene({.offset = offset}));
  REQUIRE(far.triangles == near.triangles);
  const auto shift = [&](const MeshVertex& at) {
    return (at.position - offset - near.vertices[&at - far.vertices.data()].position).norm();
  };
  CHECK(far.measure(shift).back() < 1e-4);  // Floats out there have steps of 0.5.
}

BACKEND_TEST_CASE("a mesh repeats bit for bit", "[tsdf]") {
  const Json options{{"voxel_pixels", 2}, {"batch", 4}};
  const Device other({.name = std::string(to_string(device.backend())), .threads = 1});
  CHECK(noisy_room().mesh(device, options).hash() == noisy_room().mesh(other, options).hash());
}

CUDA_TEST_CASE("a mesh matches the CPU's", "[tsdf]") {
  const MeshData on_gpu = noisy_room().mesh(device);
  const MeshData on_cpu = noisy_room().mesh(cpu_device());
  // Fused multiply-adds move the few voxels that are on a threshold or between two pixels.
  CHECK_THAT(double(on_gpu.triangles.size()) / double(on_cpu.triangles.size()),
             WithinAbs(1, 0.002));
  CHECK_THAT(on_gpu.area() / on_cpu.area(), WithinAbs(1, 0.002));
  CHECK_THAT(on_gpu.volume() / on_cpu.volume(), WithinAbs(1, 0.002));
}

}  // namespace
}  // namespace epiloom::test
