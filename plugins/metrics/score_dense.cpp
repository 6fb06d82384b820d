#include "epiloom/collections.hpp"
#include "epiloom/error.hpp"
#include "epiloom/plugin.hpp"

namespace epiloom::metrics {
namespace {

/// The truth of one view.
struct Judge {
  ImageView<const float> truth;
  double tolerance;

  bool is_right(int x, int y, double depth) const {
    return truth.contains(x, y) && truth(x, y) > 0 &&
           std::abs(depth - truth(x, y)) <= tolerance * truth(x, y);
  }

  void score_map(Task& task, ImageView<const float> estimate) const {
    std::array<double, 2> estimated{};  // Where the truth has no surface, and where it has one.
    double right = 0;
    for (int y = 0; y < truth.height; ++y) {
      for (int x = 0; x < truth.width; ++x) {
        const float depth = estimate(static_cast<int>((x + 0.5) * estimate.width / truth.width),
                                     static_cast<int>((y + 0.5) * estimate.height / truth.height));
        estimated[truth(x, y) > 0 ? 1 : 0] += depth > 0 ? 1 : 0;
        right += is_right(x, y, depth) ? 1 : 0;
      }
    }
    task.count("pixels_invented", estimated[0]);
    task.count("pixels_estimated", estimated[1]);
    task.count("pixels_right", right);
  }

  /// Marks the pixels around `pixel` that a point at `depth` is right for; false if there are none.
  bool cover(const Vec2d& pixel, double depth, ImageView<std::uint8_t> covered) const {
    if (!(depth > 0) || !truth.covers(float(pixel.x()), float(pixel.y()))) return false;
    bool any = false;
    for (int y = int(pixel.y()) - 1; y <= int(pixel.y()) + 1; ++y) {
      for (int x = int(pixel.x()) - 1; x <= int(pixel.x()) + 1; ++x) {
        if (!is_right(x, y, depth)) continue;
        covered(x, y) = 1;
        any = true;
      }
    }
    return any;
  }

  /// A point counts in the first view that saw it, and covers pixels in all.
  void score_cloud(Task& task, const Model& model, int view, const Cloud& cloud) const {
    const Pinhole<double> camera = model.camera_of(view).pinhole(truth.width, truth.height);
    std::vector<std::uint8_t> covered(std::size_t(truth.width) * truth.height);
    double points = 0;
    double right = 0;
    for (const Cloud::Part& part : cloud.parts) {
      const CloudChunk chunk = task.get(part.chunk);
      const Rigid3d camera_from_part =
          model.views[view].camera_from_world * Rigid3d{.translation = part.origin};
      const std::uint32_t* list = chunk.visibility.view().data;
      for (const CloudPoint& point : chunk.points.values()) {
        const Vec3d seen = camera_from_part * Vec3d(point.position.cast<double>());
        const bool on_surface =
            cover(camera.project(seen), seen.z(), {covered.data(), truth.width, truth.height});
        const bool counts_here = std::cmp_equal(list[1], view);
        points += counts_here ? 1 : 0;
        right += counts_here && on_surface ? 1 : 0;
        list += 1 + list[0];
      }
    }
    task.count("points", points);
    task.count("points_right", right);
    task.count("pixels_covered", static_cast<double>(std::ranges::count(covered, 1)));
  }
};

class ScoreDense final : public Stage {
 public:
  struct Options {
    double tolerance = 0.01;

    static auto fields() {
      return std::tuple{Field{"tolerance", &Options::tolerance, 0, 1,
                              "The largest error that is right, as a fraction of depth."}};
    }
  };

  explicit ScoreDense(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene"), Port::of<DepthMaps>("truth"),
                       Port::of<DepthMaps>("depth"), Port::of<Cloud>("cloud")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const std::shared_ptr<const Model> model = port<Scene>(inputs, "scene").model;
    const auto cloud = std::make_shared<const Cloud>(port<Cloud>(inputs, "cloud"));
    for (const std::string name : {"truth", "depth"}) {
      with_context("input \"" + name + '"',
                   [&] { port<DepthMaps>(inputs, name).require_one_per_view(*model); });
    }
    for (int view = 0; view < model->view_count(); ++view) {
      const Pending<DepthMap> truth = port<DepthMaps>(inputs, "truth").maps.at(view);
      const Pending<DepthMap> estimate = port<DepthMaps>(inputs, "depth").maps.at(view);
      if (!truth) continue;
      Work work{.phase = "score",
                .name = model->views[view].name,
                .needs = {truth},
                .key = model->key_of(view)};
      if (estimate) work.needs.push_back(estimate);
      for (const Cloud::Part& part : cloud->parts) work.needs.push_back(part.chunk);
      planner.add_measurement(work, [=, tolerance = options_.tolerance](Task& task) {
        const Image<float> known = task.get(truth).depth;
        const Judge judge{known.view(), tolerance};
        task.count("pixels_known", static_cast<double>(std::ranges::count_if(
                                       known.values(), [](float z) { return z > 0; })));
        if (estimate) judge.score_map(task, task.get(estimate).depth.view());
        judge.score_cloud(task, *model, view, *cloud);
      });
    }
    return {};
  }

 private:
  Options options_;
};

}  // namespace
}  // namespace epiloom::metrics

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::metrics::ScoreDense>(
      "score_dense", epiloom::RunsOn::cpu,
      "Counts the pixels and points that are right against known depth.");
}
