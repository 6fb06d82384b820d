#include "stages.hpp"

#include "program.hpp"

namespace epiloom::test {

const Registry& registry() {
  static const Registry kRegistry({install_prefix() / "lib/epiloom", test_plugin_folder()});
  return kRegistry;
}

Ports StageRunner::add(const std::string& type, const Json& options, const Ports& inputs) {
  const Stage& stage = *stages_.emplace_back(registry().create(type, options));
  return stage.plan(job_.add_stage({type, {}, stage.runs_on_cuda}), inputs);
}

Scene StageRunner::hold(const SceneData& scene) {
  Scene held{std::make_shared<Model>(scene.model), {}, std::vector<fs::path>(scene.photos.size())};
  for (const Photo& photo : scene.photos) held.photos.push_back(hold(photo));
  return held;
}

DepthMaps StageRunner::hold(const std::vector<DepthMap>& maps) {
  DepthMaps held;
  for (const DepthMap& map : maps) {
    held.maps.push_back(map.depth.empty() ? Pending<DepthMap>() : hold(map));
  }
  return held;
}

SceneData StageRunner::fetch(const Scene& scene, const DepthMaps& truth) {
  SceneData data{*scene.model, {}, std::vector<DepthMap>(truth.maps.size())};
  for (std::size_t view = 0; view < truth.maps.size(); ++view) {
    const Pending<DepthMap> map = truth.maps[view];
    if (!map) continue;
    holder_.add_measurement({.phase = "fetch", .name = std::to_string(view), .needs = {map}},
                            [&data, view, map](Task& task) { data.truth[view] = task.get(map); });
  }
  data.photos = job_.run_for(scene.photos);
  return data;
}

SceneData synthetic_scene(const Device& device, const Json& options) {
  Json merged{{"views", 4}, {"width", 160}, {"height", 120}};
  merged.update(options);
  StageRunner runner(device);
  const Ports rendered = runner.add("synthetic", merged);
  const Ports views = runner.add("undistort", Json::object(), rendered);
  return runner.fetch(port<Scene>(views, "scene"), port<DepthMaps>(rendered, "truth"));
}

}  // namespace epiloom::test
