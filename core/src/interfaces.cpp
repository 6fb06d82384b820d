#include <fmt/format.h>

#include "epiloom/depth_fusion.hpp"
#include "epiloom/error.hpp"
#include "epiloom/job.hpp"
#include "epiloom/multi_view_stereo.hpp"

namespace epiloom {
namespace {

void require_pinholes(const Model& model) {
  for (int view = 0; view < model.view_count(); ++view) model.camera_of(view).pinhole();
}

template <class T>
Pending<T> hold(Planner& planner, const std::string& name, const T& value) {
  return planner.add({.name = name}, [value](Task&) { return value; });
}

Scene hold_scene(Job& job, const Model& model, const std::vector<Photo>& photos) {
  if (photos.size() != model.views.size()) throw InputError("each view needs one photo");
  Planner& planner = job.add_stage({.id = "photos"});
  Scene scene{std::make_shared<Model>(model), {}, std::vector<fs::path>(photos.size())};
  for (int view = 0; view < model.view_count(); ++view) {
    const Camera& camera = model.camera_of(view);
    if (photos[view].shape() != Shape{camera.width, camera.height}) {
      throw InputError(fmt::format("photo {} and its camera differ in size", view));
    }
    scene.photos.push_back(hold(planner, std::to_string(view), photos[view]));
  }
  return scene;
}

}  // namespace

Ports MultiViewStereo::plan(Planner& planner, const Ports& inputs) const {
  const auto& scene = port<Scene>(inputs, "scene");
  require_pinholes(*scene.model);
  if (std::ranges::all_of(scene.model->views,
                          [](const View& view) { return view.sources.empty(); })) {
    throw InputError("no view has a source view to be matched against");
  }
  return {{"depth", plan_depth(planner, scene)}};
}

std::vector<DepthMap> MultiViewStereo::run(const Device& device, const Model& model,
                                           const std::vector<Photo>& photos) const {
  Job job(device);
  const Ports inputs{{"scene", hold_scene(job, model, photos)}};
  const Ports outputs = plan(job.add_stage({"depth", {}, runs_on_cuda}), inputs);
  return job.run_for(port<DepthMaps>(outputs, "depth").maps);
}

Ports DepthFusion::plan(Planner& planner, const Ports& inputs) const {
  const auto& scene = port<Scene>(inputs, "scene");
  const auto& depth = port<DepthMaps>(inputs, "depth");
  require_pinholes(*scene.model);
  depth.require_one_per_view(*scene.model);
  return {{"cloud", plan_cloud(planner, scene, depth)}};
}

std::vector<PlacedChunk> DepthFusion::run(const Device& device, const Model& model,
                                          const std::vector<Photo>& photos,
                                          const std::vector<DepthMap>& maps) const {
  Job job(device);
  Planner& holder = job.add_stage({.id = "depth"});
  DepthMaps depth;
  for (const DepthMap& map : maps) {
    const std::string name = std::to_string(depth.maps.size());
    if (!map.depth.empty() &&
        map.normals.shape() != Shape{map.depth.width(), map.depth.height(), 3}) {
      throw InputError(fmt::format("the depth and normals of view {} differ in size", name));
    }
    depth.maps.push_back(map.depth.empty() ? Pending<DepthMap>() : hold(holder, name, map));
  }
  const Ports inputs{{"scene", hold_scene(job, model, photos)}, {"depth", depth}};
  const Ports outputs = plan(job.add_stage({"fuse", {}, runs_on_cuda}), inputs);

  std::vector<PlacedChunk> placed;
  std::vector<Pending<CloudChunk>> pending;
  for (const Cloud::Part& part : port<Cloud>(outputs, "cloud").parts) {
    placed.push_back({part.origin, {}});
    pending.push_back(part.chunk);
  }
  const std::vector<CloudChunk> chunks = job.run_for(pending);
  for (std::size_t i = 0; i < chunks.size(); ++i) placed[i].chunk = chunks[i];
  return placed;
}

}  // namespace epiloom
