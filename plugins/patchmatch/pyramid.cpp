#include "pyramid.hpp"

#include "epiloom/launch.hpp"

namespace epiloom::patchmatch {

std::vector<Pending<Pyramid>> plan_pyramids(Planner& planner, const Scene& scene, int top) {
  std::vector<Pending<Pyramid>> pyramids;
  for (int view = 0; view < scene.model->view_count(); ++view) {
    const Camera& camera = scene.model->camera_of(view);
    const Work work{.phase = "pyramid",
                    .name = scene.model->views[view].name,
                    .needs = {scene.photos[view]},
                    .key = Key().add(top),
                    .bytes = camera.pixel_count() * sizeof(Texel) * 4 / 3,
                    .effort = 0.01};
    pyramids.push_back(planner.add(work, [photo = scene.photos[view], camera, top](Task& task) {
      const Stream& stream = task.stream();
      Pyramid pyramid;
      for (int level = 0; level <= top; ++level) pyramid[level] = {stream, shape_at(level, camera)};
      launch(stream, pyramid[0].shape(),
             ConvertPhoto{task.get(photo).view(), pyramid[0].writable()});
      for (int level = 1; level <= top; ++level) {
        launch(stream, pyramid[level].shape(),
               Halve{pyramid[level - 1].view(), pyramid[level].writable()});
      }
      return pyramid;
    }));
  }
  return pyramids;
}

}  // namespace epiloom::patchmatch
