#include <fmt/format.h>

#include "scenes/clouds.hpp"
#include "stages.hpp"

namespace epiloom::synthetic {
namespace {

constexpr double kFramesPerSecond = 30;

struct RenderedFrame : RoomFrame {
  auto parts() { return std::tie(depth, color); }
};

class SyntheticRgbd final : public Stage {
 public:
  struct Options {
    int frames = 30;
    int width = 640;
    int height = 480;
    int seed = 1;
    double noise = 0.002;
    bool color = true;

    static auto fields() {
      return std::tuple{
          Field{"frames", &Options::frames, 1, 1e5, "How many, up to 25 mm and 1 degree apart.",
                Affects::plan_only},
          Field{"width", &Options::width, 16, 8000, "Of a frame, in pixels."},
          Field{"height", &Options::height, 16, 8000, "Of a frame, in pixels."},
          Field{"seed", &Options::seed, 0, 2e9, "Places the furniture, and chooses the noise."},
          Field{"noise", &Options::noise, 0, 1, "The standard deviation of depth, in metres."},
          Field{"color", &Options::color, "Give each frame a colour image.", Affects::plan_only}};
    }
  };

  explicit SyntheticRgbd(const Options& options)
      : options_(options), room_(RoomKind::furnished, options.seed) {}
  static Interface interface() {
    return {.outputs = {Port::of<RgbdSequence>("frames"), Port::of<Trajectory>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const Shape shape{options_.width, options_.height};
    RgbdSequence sequence{room_camera(shape), shape};
    Trajectory truth;
    for (int index = 0; index < options_.frames; ++index) {
      const std::string name = fmt::format("{:.6f}", index / kFramesPerSecond);
      const auto made = planner.add(
          {.phase = "render", .name = name, .bytes = shape.count() * (2 + sizeof(Color))},
          [this, shape, index](Task&) {
            return RenderedFrame{
                room_.render_depth(room_camera(shape), shape, room_pose(index),
                                   {options_.noise, unsigned(options_.seed + index)})};
          });
      RgbdSequence::Frame& frame = sequence.frames.emplace_back(RgbdSequence::Frame{name});
      frame.depth =
          planner.add({"depth", name, {made}}, [made](Task& task) { return task.get(made).depth; });
      if (options_.color) {
        frame.color = planner.add({"color", name, {made}},
                                  [made](Task& task) { return task.get(made).color; });
      }
      truth.poses.push_back(planner.add({"truth", name}, [index](Task& task) {
        return Held<FramePose>::of(task, {room_pose(index), true});
      }));
    }
    planner.count("frames", options_.frames);
    return {{"frames", sequence}, {"truth", truth}};
  }

 private:
  Options options_;
  Room room_;
};

class SyntheticClouds final : public Stage {
 public:
  struct Options {
    int points = 100'000;
    int seed = 1;

    static auto fields() {
      return std::tuple{
          Field{"points", &Options::points, 1, 1e8, "Of each cloud."},
          Field{"seed", &Options::seed, 0, 2e9, "Chooses the points and their noise."}};
    }
  };

  explicit SyntheticClouds(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.outputs = {Port::of<PointSet>("source"), Port::of<PointSet>("target"),
                        Port::of<PendingAlignment>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const auto add_cloud = [&](const char* name, unsigned seed, const Rigid3d& cloud_from_room) {
      const Work work{.phase = "sample", .name = name, .bytes = options_.points * sizeof(Vec3f)};
      const auto data = planner.add(work, [=, this](Task&) {
        return PointData{room_cloud(options_.points, seed, cloud_from_room).points};
      });
      return PointSet{.data = data, .expected_bytes = work.bytes};
    };
    const auto truth = planner.add({.phase = "truth"}, [](Task& task) {
      return Held<CloudAlignment>::of(task, {{room_motion(), FitStatus::converged}});
    });
    return {{"source", add_cloud("source", 2U * options_.seed, room_motion().inverse())},
            {"target", add_cloud("target", 2U * options_.seed + 1, {})},
            {"truth", PendingAlignment{truth}}};
  }

 private:
  Options options_;
};

}  // namespace

void register_room_stages(Registrar& registrar) {
  registrar.add<SyntheticRgbd>("synthetic_rgbd", RunsOn::cpu,
                               "Renders a hand-held depth camera in a room, with exact poses.");
  registrar.add<SyntheticClouds>(
      "synthetic_clouds", RunsOn::cpu,
      "Samples two clouds of a room, with the exact motion between them.");
}

}  // namespace epiloom::synthetic
