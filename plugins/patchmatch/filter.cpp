#include "filter.hpp"

#include "epiloom/launch.hpp"

namespace epiloom::patchmatch {
namespace {

/// Keeps alive what its `Witnesses` point to.
class Hearing {
 public:
  Hearing(Task& task, const Finish& finish, const Reference& reference)
      : surface_(task.get(finish.last.surfaces[reference.index])),
        depths_(task, reference, finish.confirming),
        witnesses_{finish.rules, reference.camera().cast<float>(), surface_.estimates.view(),
                   surface_.selection.view(), depths_.view()} {}

  const Witnesses& witnesses() const { return witnesses_; }

 private:
  Surface surface_;
  SourceDepths depths_;
  Witnesses witnesses_;
};

DepthMap make_map(Task& task, const Finish& finish, const Reference& reference) {
  const Stream& stream = task.stream();
  const Shape shape = reference.shape();
  DepthMap map{{stream, shape}, {stream, Shape{shape.width, shape.height, 3}}, {stream, shape}};
  launch(stream, shape,
         Filter{Hearing(task, finish, reference).witnesses(), map.depth.writable(),
                map.normals.writable(), map.confidence.writable()});
  return map;
}

SourceUse make_source_use(Task& task, const Finish& finish, const Reference& reference) {
  SourceUse use{finish.selection(task, finish, reference)};
  use.consistent = {task.stream(), use.selection.shape()};
  launch(task.stream(), reference.shape(),
         ListWitnesses{Hearing(task, finish, reference).witnesses(), use.consistent.writable()});
  return use;
}

}  // namespace

DepthMaps plan_maps(Planner& planner, Finish finish) {
  const auto shared = std::make_shared<const Finish>(std::move(finish));
  const auto& [model, pyramids, last, confirming, rules, selection] = *shared;
  DepthMaps result;
  result.maps.resize(model->views.size());
  result.source_use.resize(model->views.size());
  for (int view = 0; view < model->view_count(); ++view) {
    if (!last.surfaces[view]) continue;
    const Reference reference{model, view, 0};
    const auto finishing = [own = last.surfaces[view]](Work work) {
      work.needs.push_back(own);
      work.effort = 0.02;
      return work;
    };
    result.maps[view] = planner.add(
        finishing(reference.work("filter", DepthMap::kBytesPerPixel, confirming.surfaces)),
        [=](Task& task) { return make_map(task, *shared, reference); });
    result.source_use[view] =
        planner.add(finishing(reference.work("source use", 2 * reference.view().sources.size(),
                                             confirming.surfaces, pyramids)),
                    [=](Task& task) { return make_source_use(task, *shared, reference); });
  }
  return result;
}

}  // namespace epiloom::patchmatch
