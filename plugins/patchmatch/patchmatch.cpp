#include <fmt/format.h>

#include "epiloom/launch.hpp"
#include "epiloom/multi_view_stereo.hpp"
#include "epiloom/plugin.hpp"
#include "search.hpp"

namespace epiloom::patchmatch {
namespace {

struct Field2 {
  Image<Estimate> estimates;
  Image<ViewSet> views;
  auto parts() { return std::tie(estimates, views); }
};

struct Pass {
  int level, iterations, candidates, trials, reselect_every;
  float reselect_above;
};

class PatchMatch final : public MultiViewStereo {
 public:
  using Options = NoOptions;
  explicit PatchMatch(const Options&) {}

  DepthMaps plan_depth(Planner& planner, const Scene& scene) const override {
    const auto model = scene.model;
    int side = 0;
    for (int v = 0; v < model->view_count(); ++v) side = max(side, max(model->camera_of(v).width, model->camera_of(v).height));
    int top = 0;
    while ((side >> top) > tuned("top", 400)) ++top;
    std::vector<Pending<Pyramid>> pyramids;
    for (int v = 0; v < model->view_count(); ++v) {
      pyramids.push_back(planner.add({.phase = "pyramid", .name = model->views[v].name, .needs = {scene.photos[v]}}, [photo = scene.photos[v], top](Task& task) {
        const Photo p = task.get(photo);
        Pyramid pyramid;
        for (int level = 0; level <= top; ++level) {
          pyramid[level] = Image<Texel>(task.stream(), shape_at(level, p.width(), p.height()));
          if (level == 0) launch(task.stream(), p.shape(), ConvertPhoto{p.view(), pyramid[0].writable()});
          else launch(task.stream(), pyramid[level].shape(), Halve{pyramid[level - 1].view(), pyramid[level].writable(), tuned("outer", 0.06)});
        }
        return pyramid;
      }));
    }
    std::vector<Pass> passes{{top, int(tuned("it_first", 5)), 6, 4, 1, 0}};
    for (int level = top; level >= tuned("last", 0); --level) {
      const int k = min(level, 3);
      const auto get = [&](const char* name, std::array<float, 4> values) { return tuned(fmt::format("{}{}", name, k).c_str(), values[k]); };
      for (int i = 0; i < get("ph", {1, 1, 1, 2}); ++i) {
        passes.push_back({level, int(get("it", {1, 2, 2, 3})), int(get("ca", {3, 4, 6, 6})), int(get("tr", {0, 1, 2, 3})), int(get("re", {1, 3, 3, 2})), get("ra", {9, 0.2, 0, 0})});
      }
    }
    std::vector<Pending<Field2>> previous(model->views.size());
    int previous_level = top;
    for (int index = 0; index < std::ssize(passes); ++index) {
      const Pass pass = passes[index];
      std::vector<Pending<Field2>> current(model->views.size());
      for (int v = 0; v < model->view_count(); ++v) {
        const View& view = model->views[v];
        if (view.sources.empty()) continue;
        Work work{.phase = fmt::format("pass {}", index), .name = view.name, .needs = {pyramids[v]}, .effort = std::ldexp(1.0, -2 * pass.level), .checkpoint = tuned("ckpt", 0) > 0};
        if (previous[v]) work.needs.push_back(previous[v]);
        for (int s : view.sources) {
          work.needs.push_back(pyramids[s]);
          if (previous[s]) work.needs.push_back(previous[s]);
        }
        current[v] = planner.add(work, [=](Task& task) {
          const Stream& stream = task.stream();
          const View& view = model->views[v];
          const Pyramid own = task.get(pyramids[v]);
          std::vector<Pyramid> theirs;
          std::vector<Image<Estimate>> maps;
          for (int s : view.sources) {
            theirs.push_back(task.get(pyramids[s]));
            if (index > 0) maps.push_back(previous[s] ? task.get(previous[s]).estimates : Image<Estimate>());
          }
          const SourcePhotos photos(stream, *model, v, pass.level, theirs);
          const auto depths = source_depths(stream, *model, v, pass.level, maps, previous_level);
          Tuning t;
          if (pass.level == 0) t.detrend *= tuned("detrend0", 1), t.sig1 *= tuned("sig1_0", 1), t.sig0 *= tuned("sig0_0", 1), t.stiff *= tuned("stiff0", 1), t.smooth *= tuned("smooth0", 1);
          const Problem problem{own[pass.level].view(), camera_at(pass.level, model->camera_of(v)).cast<float>(), photos.atlas(), photos.view(), depths.view(),
                                float(typical_disparity_px(*model, v, pass.level)), float(1 / view.depth_range.near), float(1 / view.depth_range.far),
                                t.noise / square(255.F) * std::pow(t.noise_decay, float(pass.level)), t};
          const Shape shape = own[pass.level].shape();
          Field2 field{{stream, shape}, {stream, shape}};
          if (index == 0) {
            launch(stream, shape, Seed{problem, view.id, field.estimates.writable(), field.views.writable()});
          } else {
            const Field2 before = task.get(previous[v]);
            launch(stream, shape, Inherit{problem.image, own[previous_level].view(), before.estimates.view(), before.views.view(), field.estimates.writable(), field.views.writable(), t});
          }
          for (int iteration = 0; iteration < pass.iterations; ++iteration) {
            static constexpr int kOffsets[3][4][2] = {{{1, 0}, {2, 3}, {8, -1}, {11, 14}}, {{1, 0}, {3, 2}, {6, 5}, {23, -4}}, {{1, 0}, {4, -1}, {3, 8}, {27, 16}}};
            Stencil stencil;
            for (int r = 0; r < kRings; ++r) {
              const auto [x, y] = kOffsets[(iteration + index) % 3][r];
              stencil.rings[r] = {x, y, problem.disparity_px / (t.tol0 + t.tol1 * std::hypot(float(x), float(y))), tuned(fmt::format("ring{}", r).c_str(), 0.25)};
            }
            for (int colour = 0; colour < 2; ++colour) {
              launch(stream, {divide_up(shape.width, 2), shape.height},
                     Improve{problem, stencil, colour, Random(view.id, index, iteration).bits(), pass.candidates, pass.trials,
                             (iteration + 1) % pass.reselect_every == (pass.reselect_every > 2 ? 2 : 0) ? pass.reselect_above : INFINITY, index == 0 || tuned(fmt::format("rf{}", pass.level).c_str(), 1) > 0, index == 0 ? 0 : tuned(fmt::format("sk{}", pass.level).c_str(), 0), field.estimates.writable(), field.views.writable()});
            }
          }
          if (index > 0) {
            Image<Estimate> spare(stream, shape);
            const auto get = [&](const char* name, float value) { return int(tuned(fmt::format("{}{}", name, pass.level).c_str(), value)); };
            for (int i = 0; i < get("sn", 0); ++i) {
              launch(stream, shape, Snap{problem.image, field.estimates.view(), spare.writable(), problem.disparity_px, t});
              std::swap(spare, field.estimates);
            }
            for (int i = 0; i < max(get("sm", 0), get("po", 0)); ++i) {
              if (i < get("po", 0)) launch(stream, shape, Polish{problem, field.estimates.writable(), int(tuned("po_views", 6))});
              if (i >= get("sm", 0)) continue;
              launch(stream, shape, Smooth{problem.image, field.estimates.view(), spare.writable(), problem.disparity_px, float(i), t});
              std::swap(spare, field.estimates);
            }
          }
          return field;
        });
      }
      previous = current;
      previous_level = pass.level;
    }
    DepthMaps result;
    result.maps.resize(model->views.size());
    for (int v = 0; v < model->view_count(); ++v) {
      if (!previous[v]) continue;
      Work work{.phase = "filter", .name = model->views[v].name, .needs = {previous[v]}, .effort = 0.01};
      for (int s : model->views[v].sources) if (previous[s]) work.needs.push_back(previous[s]);
      result.maps[v] = planner.add(work, [=](Task& task) {
        const Stream& stream = task.stream();
        std::vector<Image<Estimate>> maps;
        for (int s : model->views[v].sources) maps.push_back(previous[s] ? task.get(previous[s]).estimates : Image<Estimate>());
        const auto depths = source_depths(stream, *model, v, previous_level, maps, previous_level);
        const Image<Estimate> own = task.get(previous[v]).estimates;
        DepthMap map{{stream, own.shape()}, {stream, Shape{own.width(), own.height(), 3}}, {stream, own.shape()}};
        launch(stream, own.shape(), Filter{own.view(), camera_at(previous_level, model->camera_of(v)).cast<float>(), depths.view(), Tuning(), map.depth.writable(), map.normals.writable(), map.confidence.writable()});
        return map;
      });
    }
    return result;
  }
};

}  // namespace
}  // namespace epiloom::patchmatch

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::patchmatch::PatchMatch>("patchmatch", epiloom::RunsOn::cpu_and_cuda, "Estimates a depth and a normal for each pixel.");
}
