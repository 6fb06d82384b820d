#include <fmt/format.h>

#include "epiloom/multi_view_stereo.hpp"
#include "filter.hpp"
#include "schedule.hpp"
#include "stages.hpp"
#include "view_search.hpp"

namespace epiloom::patchmatch {
namespace {

/// What all items of one job share.
struct Search {
  std::shared_ptr<const Model> model;
  std::vector<int> top_levels;
  std::vector<Pass> passes;
  std::vector<Pending<Pyramid>> pyramids;
};

Round plan_pass(Planner& planner, const std::shared_ptr<const Search>& search, int index,
                const std::shared_ptr<const Round>& before) {
  const Pass& pass = search->passes[index];
  const bool is_last = index + 1 == std::ssize(search->passes);
  const std::string phase = fmt::format("pass {} at 1/{}", index + 1, 1 << pass.level);
  Round round{std::vector<Pending<Surface>>(search->model->views.size())};
  for (int view = 0; view < search->model->view_count(); ++view) {
    // A small view waits at its own top level until the others come down to it.
    const Reference reference{search->model, view, min(pass.level, search->top_levels[view])};
    round.levels.push_back(reference.level);
    if (reference.source_count() == 0) continue;
    const std::size_t bytes = sizeof(Estimate) + (is_last ? 0 : sizeof(ViewSet));
    Work work = before ? reference.work(phase, bytes, search->pyramids, before->surfaces)
                       : reference.work(phase, bytes, search->pyramids);
    work.effort =
        1e-6 * double(reference.shape().count()) * (pass.iterations + 0.5 * pass.polishes);
    work.checkpoint = true;
    round.surfaces[view] = planner.add(work, [=](Task& task) {
      Surface surface =
          ViewSearch(task, reference, search->passes[index], search->pyramids, before.get())
              .run(index);
      if (is_last) surface.views = {};
      return surface;
    });
  }
  return round;
}

class PatchMatch final : public MultiViewStereo {
 public:
  struct Options {
    Quality quality = Quality::standard;
    int filter_min_num_consistent = 2;

    static auto fields() {
      return std::tuple{
          Field{"quality",
                &Options::quality,
                {"fast", "default", "best"},
                "Trades time for accuracy and completeness."},
          Field{"filter_min_num_consistent", &Options::filter_min_num_consistent, 0, 512,
                "The fewest sources whose depth must confirm a pixel; at most those that it has."}};
    }
  };

  explicit PatchMatch(const Options& options) : options_(options) {}

  DepthMaps plan_depth(Planner& planner, const Scene& scene) const override {
    const auto search = std::make_shared<Search>(Search{scene.model});
    for (int view = 0; view < scene.model->view_count(); ++view) {
      const Camera& camera = scene.model->camera_of(view);
      search->top_levels.push_back(top_level(max(camera.width, camera.height)));
    }
    const int top = std::ranges::max(search->top_levels);
    search->passes = make_schedule(options_.quality, top);
    search->pyramids = plan_pyramids(planner, scene, top);

    std::shared_ptr<const Round> round;
    for (int index = 0; index < std::ssize(search->passes); ++index) {
      round = std::make_shared<Round>(plan_pass(planner, search, index, round));
    }
    const FilterRules rules{.min_sources = options_.filter_min_num_consistent,
                            .doubtful_trust = search->passes.back().doubtful_trust,
                            .min_parallax_px = 6,  // With less, it could as well be a cloud.
                            .merge_px = search->passes.back().merge_px};
    const auto selection = [search](Task& task, const Finish& finish, const Reference& reference) {
      return ViewSearch(task, reference, search->passes.back(), finish.pyramids, &finish.last)
          .rate_sources(task.get(finish.last.surfaces[reference.index]).estimates);
    };
    return plan_maps(planner, {scene.model, search->pyramids, *round, *round, rules, selection});
  }

 private:
  Options options_;
};

}  // namespace

void register_patchmatch(Registrar& registrar) {
  registrar.add<PatchMatch>("patchmatch", RunsOn::cpu_and_cuda,
                            "Estimates a depth and a normal for each pixel, coarse to fine.");
}

}  // namespace epiloom::patchmatch
