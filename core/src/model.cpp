#include "epiloom/model.hpp"

#include <unordered_set>

namespace epiloom {

Key Model::key_of(int view) const {
  const Camera& camera = camera_of(view);
  const View& seen = views[view];
  return Key()
      .add(static_cast<int>(camera.model))
      .add(camera.width)
      .add(camera.height)
      .add_each(camera.parameters)
      .add_each(seen.camera_from_world.rotation.coeffs())
      .add_each(seen.camera_from_world.translation)
      .add(seen.depth_range.near)
      .add(seen.depth_range.far);
}

void Model::keep_views(const std::vector<int>& kept) {
  constexpr int kDropped = -1;
  std::vector<int> new_index(views.size(), kDropped);
  std::unordered_set<std::uint64_t> kept_ids;
  std::vector<View> kept_views;
  for (const int view : kept) {
    new_index[view] = static_cast<int>(kept_views.size());
    kept_ids.insert(views[view].id);
    kept_views.push_back(std::move(views[view]));
  }
  views = std::move(kept_views);

  for (View& view : views) {
    for (std::vector<int>* others : {&view.sources, &view.overlapping}) {
      for (int& other : *others) other = new_index[other];
      std::erase(*others, kDropped);
    }
  }
  for (SparsePoint& point : points) {
    for (Sighting& sighting : point.track) sighting.view = new_index[sighting.view];
    std::erase_if(point.track, [](const Sighting& sighting) { return sighting.view == kDropped; });
  }
  for (Frame& frame : frames) {
    std::erase_if(frame.recordings, [&](const Frame::Recording& recording) {
      return recording.sensor.type == SensorId::Type::camera && !kept_ids.contains(recording.id);
    });
  }
  std::erase_if(frames, [](const Frame& frame) { return frame.recordings.empty(); });
}

}  // namespace epiloom
