#include "epiloom/restrict_depth.hpp"

#include "epiloom/launch.hpp"
#include "kernels.hpp"

namespace epiloom {
namespace {

DepthMap restrict_map(const Stream& stream, const DepthMap& map, const ViewMask& mask,
                      const std::optional<Box>& bounds, const Model& model, int view) {
  DepthMap kept{{stream, map.depth.shape()}, {stream, map.normals.shape()}};
  if (!map.confidence.empty()) kept.confidence = {stream, map.confidence.shape()};
  restriction::Restrict kernel{map.depth.view(),
                               map.normals.view(),
                               map.confidence.view(),
                               mask.view(),
                               kept.depth.writable(),
                               kept.normals.writable(),
                               kept.confidence.writable(),
                               bounds.has_value(),
                               Mat3f::Zero(),
                               Vec3f::Zero(),
                               Vec3f::Zero()};
  if (bounds) {
    const Rigid3d pose = model.views[view].camera_from_world.inverse();
    const Mat3d intrinsics =
        model.camera_of(view).pinhole(map.depth.width(), map.depth.height()).matrix();
    kernel.world_from_pixel =
        (pose.rotation.toRotationMatrix() * intrinsics.inverse()).cast<float>();
    kernel.lowest = (bounds->lowest - pose.translation).cast<float>();
    kernel.highest = (bounds->highest - pose.translation).cast<float>();
  }
  launch(stream, map.depth.shape(), kernel);
  return kept;
}

SourceUse follow_depth(const Stream& stream, const SourceUse& use, const DepthMap& map) {
  const Shape shape = use.consistent.shape();
  SourceUse kept{use.selection, {stream, shape}};
  launch(stream, map.depth.shape(),
         restriction::FollowDepth{map.depth.view(), use.consistent.view(),
                                  kept.consistent.writable(), shape.planes});
  return kept;
}

}  // namespace

DepthMaps restrict_depth(Planner& planner, const Scene& scene, DepthMaps depth) {
  constexpr double kEffort = 0.005;
  if (scene.masks.empty() && !scene.bounds) return depth;
  const Model& model = *scene.model;
  depth.require_one_per_view(model);
  for (int view = 0; view < model.view_count(); ++view) {
    const Pending<DepthMap> map = depth.maps[view];
    const Pending<ViewMask> mask = scene.mask_of(view);
    if (!map || (!mask && !scene.bounds)) continue;
    const std::size_t pixels = model.camera_of(view).pixel_count();
    Work work{.phase = "restrict",
              .name = model.views[view].name,
              .needs = {map},
              .key = model.key_of(view),
              .bytes = pixels * DepthMap::kBytesPerPixel,
              .effort = kEffort};
    if (mask) work.needs.push_back(mask);
    if (scene.bounds) work.key.add_each(scene.bounds->lowest).add_each(scene.bounds->highest);
    const Pending<DepthMap> kept = depth.maps[view] = planner.add(
        work, [map, mask, view, bounds = scene.bounds, shared = scene.model](Task& task) {
          return restrict_map(task.stream(), task.get(map), mask ? task.get(mask) : ViewMask(),
                              bounds, *shared, view);
        });

    if (depth.source_use.empty() || !depth.source_use.at(view)) continue;
    const Pending<SourceUse> use = depth.source_use[view];
    depth.source_use[view] = planner.add(
        {.phase = "restrict source use",
         .name = work.name,
         .needs = {use, kept},
         .bytes = 2 * pixels * model.views[view].sources.size(),
         .effort = kEffort},
        [=](Task& task) { return follow_depth(task.stream(), task.get(use), task.get(kept)); });
  }
  return depth;
}

}  // namespace epiloom
