#include <fmt/format.h>

#include "dense_figures.hpp"
#include "epiloom/collections.hpp"
#include "epiloom/pictures.hpp"
#include "means.hpp"
#include "stages.hpp"

namespace epiloom::metrics {
namespace {

using SharedModel = std::shared_ptr<const Model>;

auto rate_names(std::string_view subject) {
  std::array<std::string, Rates().size()> names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = fmt::format("{}_{}_{:g}%", subject, std::array{"precision", "recall", "f1"}[i % 3],
                           100 * kTolerances[i / 3]);
  }
  return names;
}

void need_maps(Work& work, const Model& model, const DepthMaps& depth) {
  for (int view = 0; view < model.view_count(); ++view) {
    if (!depth.maps[view]) continue;
    work.needs.push_back(depth.maps[view]);
    work.key.add(model.key_of(view));
  }
}

std::vector<PlacedDepth> get_maps(Task& task, const Model& model, const DepthMaps& depth,
                                  int left_out = -1) {
  std::vector<PlacedDepth> maps;
  for (int view = 0; view < model.view_count(); ++view) {
    if (!depth.maps[view] || view == left_out) continue;
    maps.emplace_back(model, view, task.get(depth.maps[view]).depth);
  }
  return maps;
}

void add_cloud_score(Planner& planner, const SharedModel& model, const DepthMaps& truth,
                     const Cloud& cloud) {
  Work work{.phase = "cloud"};
  need_maps(work, *model, truth);
  work.effort = double(work.needs.size());
  for (const Cloud::Part& part : cloud.parts) {
    work.needs.push_back(part.chunk);
    work.key.add_each(part.origin);
  }
  planner.add_measurement(work, [model, truth, cloud](Task& task) {
    std::vector<Vec3d> points;
    for (const Cloud::Part& part : cloud.parts) {
      const CloudChunk chunk = task.get(part.chunk);
      for (const CloudPoint& point : chunk.points.values()) {
        points.emplace_back(part.origin + point.position.cast<double>());
      }
    }
    const Rates rates = cloud_rates(task.stream().device(), get_maps(task, *model, truth), points);
    const auto names = rate_names("cloud");
    for (std::size_t i = 0; i < rates.size(); ++i) task.count(names[i], rates[i]);
    task.count("points", double(points.size()));
  });
}

class ScoreDense final : public Stage {
 public:
  struct Options {
    int confirmed = 0;

    static auto fields() {
      return std::tuple{Field{"confirmed", &Options::confirmed, 0, 512,
                              "Score only the depths that this many other views confirm."}};
    }
  };

  explicit ScoreDense(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene"), Port::of<DepthMaps>("truth"),
                       Port::of<DepthMaps>("depth"), Port::of<Cloud>("cloud")},
            .outputs = {Port::of<Pictures>("errors")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const SharedModel model = port<Scene>(inputs, "scene").model;
    for (const std::string name : {"truth", "depth"}) {
      with_context("input \"" + name + '"',
                   [&] { port<DepthMaps>(inputs, name).require_one_per_view(*model); });
    }
    const auto& truth = port<DepthMaps>(inputs, "truth");
    const auto depth = std::make_shared<const DepthMaps>(port<DepthMaps>(inputs, "depth"));
    Pictures pictures{.meaning = "error in percent of the depth", .highest = 2};
    std::vector<Pending<Held<Rates>>> rows;
    for (int view = 0; view < model->view_count(); ++view) {
      if (!truth.maps[view]) continue;
      const std::string& name = model->views[view].name;
      const auto errors = add_errors(planner, model, view, truth.maps[view], depth);
      rows.push_back(planner.add({"rates", name, {errors}}, [errors](Task& task) {
        return Held<Rates>::of(task, depth_rates(task.get(errors)));
      }));
      pictures.pictures.push_back({name, errors});
    }
    add_means(planner, rate_names("depth"), rows);
    if (!rows.empty()) add_cloud_score(planner, model, truth, port<Cloud>(inputs, "cloud"));
    return {{"errors", pictures}};
  }

 private:
  Pending<Image<float>> add_errors(Planner& planner, const SharedModel& model, int view,
                                   Pending<DepthMap> truth,
                                   const std::shared_ptr<const DepthMaps>& depth) const {
    const Pending<DepthMap> own = depth->maps[view];
    Work work{.phase = "errors",
              .name = model->views[view].name,
              .needs = {truth},
              .bytes = model->camera_of(view).pixel_count() * sizeof(float)};
    if (options_.confirmed > 0) {
      need_maps(work, *model, *depth);
    } else if (own) {
      work.needs.push_back(own);
    }
    return planner.add(work, [=, confirmed = options_.confirmed](Task& task) {
      Image<float> estimate = own ? task.get(own).depth : Image<float>();
      if (own && confirmed > 0) {
        estimate = confirmed_depth(task.stream(), model->camera_of(view), {*model, view, estimate},
                                   get_maps(task, *model, *depth, view), confirmed);
      }
      return depth_errors(task.stream(), task.get(truth).depth, estimate);
    });
  }

  Options options_;
};

}  // namespace

void register_score_dense(Registrar& registrar) {
  registrar.add<ScoreDense>("score_dense", RunsOn::cpu,
                            "Gives the F1 of depth maps and of a cloud against true depth.");
}

}  // namespace epiloom::metrics
