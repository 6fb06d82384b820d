#include "colmap_bundle.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "epiloom/bundle_reprojection.hpp"
#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

/// Visits the sensors whose pose is a parameter, in the order of `BundleState`.
template <class Rigs, class Visit>
void for_each_mounted_camera(Rigs& rigs, const Visit& visit) {
  for (auto& rig : rigs) {
    for (std::size_t i = 1; i < rig.sensors.size(); ++i) {
      auto& sensor = rig.sensors[i];
      if (sensor.id.type == SensorId::Type::camera && sensor.sensor_from_rig) visit(rig, sensor);
    }
  }
}

void add_frames(const Model& model, BundleProblem& problem) {
  BundleState& state = problem.start;
  std::map<std::pair<std::uint32_t, SensorId>, int> sensors;
  for_each_mounted_camera(model.rigs, [&](const Rig& rig, const Rig::Sensor& sensor) {
    sensors.emplace(std::pair(rig.id, sensor.id), state.sensors_from_rigs.size());
    state.sensors_from_rigs.push_back(*sensor.sensor_from_rig);
  });
  std::map<std::uint64_t, int> views;
  for (int view = 0; view < model.view_count(); ++view) views[model.views[view].id] = view;

  for (const Frame& frame : model.frames) {
    for (const Frame::Recording& recording : frame.recordings) {
      if (recording.sensor.type != SensorId::Type::camera) continue;
      BundleImage& image = problem.images[views.at(recording.id)];
      image.capture = static_cast<int>(state.captures.size());
      const auto sensor = sensors.find({frame.rig_id, recording.sensor});
      if (sensor != sensors.end()) image.sensor = sensor->second;
    }
    state.captures.push_back({frame.rig_from_world});
  }
}

void set_poses(Model& model, const BundleProblem& problem, const BundleState& state) {
  auto next_sensor = state.sensors_from_rigs.begin();
  for_each_mounted_camera(model.rigs, [&](const Rig&, Rig::Sensor& sensor) {
    sensor.sensor_from_rig = *next_sensor++;
  });
  for (std::size_t i = 0; i < model.frames.size(); ++i) {
    model.frames[i].rig_from_world = state.captures[i].rig_from_world;
  }
  for (int view = 0; view < model.view_count(); ++view) {
    const BundleImage& image = problem.images[view];
    Rigid3d& pose = model.views[view].camera_from_world;
    pose = state.captures[image.capture].rig_from_world;
    if (image.sensor != BundleImage::kRigOrigin)
      pose = state.sensors_from_rigs[image.sensor] * pose;
  }
}

}  // namespace

BundleProblem to_problem(const Model& model) {
  BundleProblem problem{.start = {.cameras = model.cameras}};
  for (int view = 0; view < model.view_count(); ++view) {
    problem.images.push_back({model.views[view].camera, view});
    if (model.frames.empty())
      problem.start.captures.push_back({model.views[view].camera_from_world});
  }
  add_frames(model, problem);
  for (const SparsePoint& point : model.points) {
    for (const auto& [view, keypoint] : point.track) {
      const View& seen_by = model.views[view];
      if (keypoint >= seen_by.keypoints.size()) {
        throw InputError(fmt::format("image {} lists no observations, but point {} names one",
                                     seen_by.id, point.id));
      }
      const Vec2f pixel = seen_by.keypoints[keypoint].pixel.cast<float>();
      problem.observations.push_back({static_cast<std::uint32_t>(view),
                                      static_cast<std::uint32_t>(problem.start.points.size()),
                                      pixel.x(), pixel.y()});
    }
    problem.start.points.push_back(point.position);
  }
  return problem;
}

Model adjusted_model(Model model, const BundleProblem& problem, const BundleState& state,
                     std::span<const std::uint8_t> removed) {
  model.cameras = state.cameras;
  set_poses(model, problem, state);

  const Reprojection reprojection(problem.images, state);
  std::vector<SparsePoint> points = std::exchange(model.points, {});
  std::size_t next = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    SparsePoint& point = points[i];
    point.position = state.points[i];
    const std::vector<Sighting> track = std::exchange(point.track, {});
    double error_sum_px = 0;
    for (const Sighting& sighting : track) {
      const std::size_t observation = next++;
      if (!removed.empty() && removed[observation]) {
        model.views[sighting.view].keypoints[sighting.keypoint].point_id = Keypoint::kNoPoint;
      } else {
        error_sum_px += reprojection.residual_px(problem.observations[observation]).norm();
        point.track.push_back(sighting);
      }
    }
    const double mean_error_px = error_sum_px / static_cast<double>(point.track.size());
    if (std::isfinite(mean_error_px)) point.error_px = mean_error_px;
    if (track.empty() || !point.track.empty()) model.points.push_back(std::move(point));
  }
  return model;
}

Model bal_to_model(const BundleProblem& problem, const BundleState& state,
                   std::span<const std::uint8_t> removed) {
  Model model{state.cameras};
  for (std::uint32_t id = 1; id <= state.cameras.size(); ++id) {
    Camera& camera = model.cameras[id - 1];
    camera = {id, camera.model, max(camera.width, 1), max(camera.height, 1), camera.parameters};
    model.views.push_back(
        {id, std::to_string(id), static_cast<int>(id - 1), state.captures[id - 1].rig_from_world});
  }
  for (const Vec3d& position : state.points) {
    model.points.push_back({model.points.size() + 1, position});
  }
  for (std::size_t i = 0; i < problem.observations.size(); ++i) {
    if (!removed.empty() && removed[i]) continue;
    const auto [image, point, x_px, y_px] = problem.observations[i];
    std::vector<Keypoint>& keypoints = model.views[image].keypoints;
    model.points[point].track.push_back(
        {static_cast<int>(image), static_cast<std::uint32_t>(keypoints.size())});
    keypoints.push_back({{x_px, y_px}, model.points[point].id});
  }
  std::erase_if(model.points, [](const SparsePoint& point) { return point.track.empty(); });
  const BundleProblem by_point = to_problem(model);
  return adjusted_model(std::move(model), by_point, by_point.start, {});
}

}  // namespace epiloom::io
