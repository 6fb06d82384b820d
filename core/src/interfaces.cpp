#include <fmt/format.h>

#include "epiloom/depth_fusion.hpp"
#include "epiloom/error.hpp"
#include "epiloom/job.hpp"
#include "epiloom/multi_view_stereo.hpp"
#include "epiloom/restrict_depth.hpp"

namespace epiloom {
namespace {

void require_pinholes(const Model& model) {
  for (int view = 0; view < model.view_count(); ++view) model.camera_of(view).pinhole();
}

/// A source confirms pixels with its own depth, so one that is to get no map is matched all the
/// same: against the views that need it, and then their other sources.
std::shared_ptr<const Model> with_sources_matched(const std::shared_ptr<const Model>& given) {
  constexpr std::size_t kMostSources = 12;
  std::shared_ptr<Model> model;
  const auto offer = [&](int source, int partner, const DepthRange& range) {
    if (given->views[source].source_count != 0 || !given->views[source].sources.empty()) return;
    if (!model) model = std::make_shared<Model>(*given);
    View& view = model->views[source];
    if (!(view.depth_range.near > 0)) view.depth_range = range;
    if (partner != source && view.sources.size() < kMostSources &&
        std::ranges::count(view.sources, partner) == 0)
      view.sources.push_back(partner);
  };
  for (int index = 0; index < given->view_count(); ++index) {
    const View& view = given->views[index];
    for (const int source : view.sources) offer(source, index, view.depth_range);
  }
  if (!model) return given;
  for (const View& view : given->views) {
    const auto partners = std::span(view.sources).first(min(view.sources.size(), kMostSources));
    for (const int source : view.sources) {
      for (const int partner : partners) offer(source, partner, view.depth_range);
    }
  }
  return model;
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
  Scene matched = scene;
  matched.model = with_sources_matched(scene.model);
  DepthMaps depth = plan_depth(planner, matched);
  for (int view = 0; view < scene.model->view_count(); ++view) {
    if (scene.model->views[view].sources == matched.model->views[view].sources) continue;
    depth.maps.at(view) = {};
    if (!depth.source_use.empty()) depth.source_use.at(view) = {};
  }
  return {{"depth", restrict_depth(planner, scene, std::move(depth))}};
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
