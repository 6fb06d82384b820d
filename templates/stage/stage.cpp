#include "epiloom/collections.hpp"
#include "epiloom/launch.hpp"
#include "epiloom/plugin.hpp"

using namespace epiloom;

/// Keeps a pixel if its four neighbours have nearly its depth.
struct KeepSmooth {
  ImageView<const float> depth, normals;
  float max_step;
  ImageView<float> kept_depth, kept_normals;

  EPILOOM_HD void operator()(int x, int y) const {
    const float z = depth(x, y);
    const auto agrees = [&](int u, int v) {
      return std::abs(depth.clamped(u, v) - z) <= max_step * z;
    };
    const bool keep = agrees(x - 1, y) && agrees(x + 1, y) && agrees(x, y - 1) && agrees(x, y + 1);
    kept_depth(x, y) = keep ? z : 0;
    store_vector(kept_normals, x, y, keep ? load_vector(normals, x, y) : Vec3f(0, 0, 0));
  }
};

class EdgeFilter final : public Stage {
 public:
  struct Options {
    double max_step = 0.02;

    static auto fields() {
      return std::tuple{Field{"max_step", &Options::max_step, 0, 1,
                              "The largest step to a neighbour, as a share of the depth."}};
    }
  };

  explicit EdgeFilter(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<DepthMaps>("depth")}, .outputs = {Port::of<DepthMaps>("depth")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& given = port<DepthMaps>(inputs, "depth");
    DepthMaps result{.maps = given.maps, .geometric = given.geometric};
    for (std::size_t view = 0; view < given.maps.size(); ++view) {
      const Pending<DepthMap> map = given.maps[view];
      if (!map) continue;
      const Work work{.phase = "filter", .name = std::to_string(view), .needs = {map}};
      result.maps[view] = planner.add(
          work, [this, map](Task& task) { return filter(task.stream(), task.get(map)); });
    }
    return {{"depth", result}};
  }

 private:
  DepthMap filter(const Stream& stream, const DepthMap& map) const {
    DepthMap kept{{stream, map.depth.shape()}, {stream, map.normals.shape()}};
    launch(stream, map.depth.shape(),
           KeepSmooth{map.depth.view(), map.normals.view(), float(options_.max_step),
                      kept.depth.writable(), kept.normals.writable()});
    return kept;
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<EdgeFilter>("@NAME@", RunsOn::cpu, "Drops the pixels at edges in depth.");
}
