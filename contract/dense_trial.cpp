#include <algorithm>

#include "epiloom/job.hpp"
#include "scenes/plane.hpp"
#include "trial.hpp"

namespace epiloom::contract {
namespace {

SceneData scene_for(Input input) {
  if (input == Input::tiny) return plane_scene({.views = 2, .width = 17, .height = 16});
  if (input == Input::other) {
    SceneData scene = plane_scene({.width = 67, .height = 53, .offset = {5e5, 4e6, 100}});
    scene.model.views.back().sources.clear();
    scene.truth.back() = {};
    return scene;
  }
  SceneData scene = plane_scene();
  if (input == Input::flawed) {
    for (const Buffer& buffer : {scene.photos[0].buffer(), scene.truth[1].depth.buffer(),
                                 scene.truth[1].normals.buffer()}) {
      std::ranges::fill(buffer.bytes(), std::byte{0});
    }
  }
  return scene;
}

Ports hold_inputs(Planner& planner, const Interface& interface, const SceneData& data) {
  Scene scene{std::make_shared<Model>(data.model), {}, std::vector<fs::path>(data.photos.size())};
  DepthMaps depth;
  for (std::size_t view = 0; view < data.photos.size(); ++view) {
    const auto hold = [&](const char* phase, const auto& value) {
      return planner.add({phase, std::to_string(view)}, [value](Task&) { return value; });
    };
    const DepthMap& map = data.truth[view];
    scene.photos.push_back(hold("photo", data.photos[view]));
    depth.maps.push_back(map.depth.empty() ? Pending<DepthMap>() : hold("depth", map));
  }
  Ports inputs;
  for (const auto& [name, type] : interface.inputs) {
    inputs[name] = type == Scene::kPortType ? std::any(scene) : std::any(depth);
  }
  return inputs;
}

void examine_scene(const Model& model, const std::vector<Photo>& photos, Findings& found) {
  if (!found.require_shape(photos.size() == model.views.size(), "each view needs a photo")) return;
  for (int view = 0; view < model.view_count(); ++view) {
    const Camera& camera = model.camera_of(view);
    found.require_shape(photos[view].shape() == Shape{camera.width, camera.height},
                        "a photo and its camera differ in size");
    found.record_pose(model.views[view].camera_from_world);
    for (const Color color : photos[view].values()) found.record(color.rgb());
  }
}

/// False if it cannot be read.
bool examine_map(const DepthMap& map, Findings& found) {
  const Shape shape{map.depth.width(), map.depth.height()};
  if (!found.require_shape(map.depth.shape() == shape &&
                               map.normals.shape() == Shape{shape.width, shape.height, 3} &&
                               (map.confidence.empty() || map.confidence.shape() == shape),
                           "a map needs three planes of normals, and one size for all parts")) {
    return false;
  }
  found.record(map.depth.values());
  found.record(map.normals.values());
  found.record(map.confidence.values());
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const float depth = map.depth.view()(x, y);
      const float length = load_vector(map.normals.view(), x, y).norm();
      found.require_value(std::isfinite(depth) && depth >= 0, "a depth is negative or not finite");
      found.require_value(depth > 0 ? std::abs(length - 1) < 1e-3 : length == 0,
                          "a normal is not unit where there is depth, and 0 elsewhere");
    }
  }
  return true;
}

void examine_maps(const std::vector<DepthMap>& maps, const SceneData& scene, Findings& found) {
  double right = 0;
  for (std::size_t view = 0; view < maps.size(); ++view) {
    const ImageView<const float> depth = maps[view].depth.view();
    if (maps[view].depth.empty() || !examine_map(maps[view], found)) continue;
    if (view >= scene.truth.size()) continue;
    const ImageView<const float> truth = scene.truth[view].depth.view();
    for (int y = 0; y < truth.height; ++y) {
      for (int x = 0; x < truth.width; ++x) {
        const float z = depth(x * depth.width / truth.width, y * depth.height / truth.height);
        right += std::abs(z - truth(x, y)) <= 0.02 * truth(x, y) ? 1 : 0;
      }
    }
  }
  found.error = 1 - right / double(scene.photos.size() * scene.photos[0].shape().count());
}

void examine_cloud(const Cloud& cloud, const std::vector<CloudChunk>& chunks,
                   const SceneData& scene, Findings& found) {
  double points = 0;
  double right = 0;
  for (std::size_t part = 0; part < chunks.size(); ++part) {
    std::span<const std::uint32_t> lists = chunks[part].visibility.values();
    found.record(lists);
    for (const CloudPoint& point : chunks[part].points.values()) {
      if (!found.require_shape(!lists.empty() && lists[0] > 0 && lists[0] < lists.size(),
                               "a point has no list of views")) {
        break;
      }
      found.require_value(std::ranges::max(lists.subspan(1, lists[0])) < scene.photos.size(),
                          "a point lists a view that does not exist");
      lists = lists.subspan(1 + lists[0]);
      found.record(std::array{point.position, point.normal, point.color.rgb()});
      found.require_value(point.position.allFinite() && std::abs(point.normal.norm() - 1) < 1e-3,
                          "a point needs a finite position and a unit normal");
      const Vec3d position = cloud.parts[part].origin + point.position.cast<double>();
      right += distance_from_plane(position) <= 0.01 ? 1 : 0;
      ++points;
    }
  }
  // A tenth of one view's pixels is the least that counts as the whole surface.
  found.error = 1 - right / max(points, 0.1 * double(scene.photos[0].shape().count()));
}

}  // namespace

std::string dense_obstacle(const Interface& interface) {
  const auto is_built_in = [](const Port& port) {
    return port.type == Scene::kPortType || port.type == DepthMaps::kPortType;
  };
  for (const Port& port : interface.inputs) {
    if (!is_built_in(port)) return "no built-in scene gives its input of type " + port.type;
  }
  if (interface.outputs.empty()) return "it has no output to examine";
  const Port& first = interface.outputs.front();
  if (is_built_in(first) || first.type == Cloud::kPortType) return "";
  return "there are no rules for its output of type " + first.type;
}

Findings try_dense(const Stage& stage, const Interface& interface, const Device& device,
                   Input input) {
  const SceneData scene = scene_for(input);
  Job job(device);
  const Ports inputs = hold_inputs(job.add_stage({.id = "input"}), interface, scene);
  const Ports outputs = stage.plan(job.add_stage({"checked", {}, stage.runs_on_cuda}), inputs);

  Findings found{.error = 1};
  const auto& [name, type] = interface.outputs.front();
  if (type == Scene::kPortType) {
    const auto& result = port<Scene>(outputs, name);
    examine_scene(*result.model, job.run_for(result.photos), found);
  } else if (type == DepthMaps::kPortType) {
    const std::vector<DepthMap> maps = job.run_for(port<DepthMaps>(outputs, name).maps);
    found.require_shape(inputs.empty() || maps.size() == scene.photos.size(),
                        "each view needs one entry among the depth maps");
    examine_maps(maps, scene, found);
  } else {
    const auto& cloud = port<Cloud>(outputs, name);
    std::vector<Pending<CloudChunk>> chunks;
    chunks.reserve(cloud.parts.size());
    for (const Cloud::Part& part : cloud.parts) chunks.push_back(part.chunk);
    examine_cloud(cloud, job.run_for(chunks), scene, found);
  }
  return found;
}

}  // namespace epiloom::contract
