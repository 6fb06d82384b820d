#include "bundle_files.hpp"

#include "io/bal_file.hpp"

namespace epiloom::test {

void write_bal_file(const fs::path& path, BundleProblem problem) {
  for (Observation& seen : problem.observations) {
    const auto& radial = problem.start.cameras[seen.image].parameters;
    seen.x_px -= static_cast<float>(radial[1]);
    seen.y_px -= static_cast<float>(radial[2]);
  }
  OutputFile file(path);
  io::write_bal(cpu_device(), problem.start, problem.observations,
                [&](std::string_view text) { file.write(text); });
  file.commit();
}

Model to_model(const BundleProblem& problem) {
  const BundleState& state = problem.start;
  Model model{state.cameras};
  for (Camera& camera : model.cameras) camera.id += 50;
  for (const BundleImage& image : problem.images) {
    const std::uint32_t id = 10 + 2 * model.view_count();
    model.views.push_back({id,
                           std::to_string(id) + ".jpg",
                           image.camera,
                           camera_from_world(state, image),
                           {{{0.1, 0.2}}}});
  }
  for (const Vec3d& position : state.points) {
    model.points.push_back({1000 + model.points.size(), position, {1, 2, 3}, 99});
  }
  for (const Observation& seen : problem.observations) {
    std::vector<Keypoint>& keypoints = model.views[seen.image].keypoints;
    SparsePoint& point = model.points[seen.point];
    point.track.push_back(
        {static_cast<int>(seen.image), static_cast<std::uint32_t>(keypoints.size())});
    keypoints.push_back({{seen.x_px + 1e-9, seen.y_px}, point.id});  // Not a float.
  }
  if (state.sensors_from_rigs.empty()) return model;

  model.rigs = {{7, {{{.id = model.cameras[0].id}, Rigid3d()}}}};
  std::vector<Rig::Sensor>& sensors = model.rigs[0].sensors;
  sensors.push_back({{SensorId::Type::imu, 1}, Rigid3d{.translation = {1, 2, 3}}});
  for (std::size_t i = 0; i < state.sensors_from_rigs.size(); ++i) {
    sensors.push_back({{.id = model.cameras.at(i + 1).id}, state.sensors_from_rigs[i]});
  }
  for (const Capture& capture : state.captures) {
    model.frames.push_back(
        {static_cast<std::uint32_t>(30 + model.frames.size()), 7, capture.rig_from_world});
  }
  for (int view = 0; view < model.view_count(); ++view) {
    model.frames[problem.images[view].capture].recordings.push_back(
        {{.id = model.camera_of(view).id}, model.views[view].id});
  }
  return model;
}

}  // namespace epiloom::test
