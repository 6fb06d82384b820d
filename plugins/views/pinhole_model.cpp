#include "pinhole_model.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "epiloom/error.hpp"

namespace epiloom::views {
namespace {

/// Hands out the lowest ids that none of some cameras or views has.
class FreeIds {
 public:
  template <class T>
  explicit FreeIds(const std::vector<T>& owners) {
    for (const T& owner : owners) taken_.insert(owner.id);
  }
  std::uint32_t take() {
    while (taken_.contains(next_)) ++next_;
    return next_++;
  }

 private:
  std::unordered_set<std::uint32_t> taken_;
  std::uint32_t next_ = 1;
};

/// A photo's first face keeps the ids of its camera and view, and its place in a rig.
class PinholeModelBuilder {
 public:
  PinholeModelBuilder(const Device& device, const Model& original, const Framing& framing)
      : original_(original),
        faces_(original.cameras.size()),
        views_of_photo_(original.views.size()),
        model_{original.cameras, {}, original.points, original.rigs, original.frames} {
    std::vector<bool> used(faces_.size());
    for (const View& view : original.views) used[view.camera] = true;
    device.parallel_for(static_cast<int>(used.size()), [&](int index) {
      const Camera& camera = original.cameras[index];
      if (!used[index]) return;
      faces_[index] = with_context(fmt::format("camera {}", camera.id),
                                   [&] { return faces_of(camera, framing); });
    });
    add_cameras();
    list_origins();
    add_views();
    keypoint_origins_.resize(origins_.size());
    device.parallel_for(original.view_count(), [&](int photo) { move_keypoints(photo); });
    if (std::ranges::all_of(origins_, [](const Origin& o) { return o.face.name.empty(); })) return;
    move_sources();
    move_tracks();
    extend_rigs();
    extend_frames();
  }

  PinholeModel take() { return {std::move(model_), std::move(origins_)}; }

 private:
  bool is_split(int photo) const { return !origins_[views_of_photo_[photo][0]].face.name.empty(); }

  void add_cameras() {
    FreeIds ids(original_.cameras);
    for (int index = 0; index < std::ssize(faces_); ++index) {
      for (Face& face : faces_[index]) {
        const bool is_first = &face == faces_[index].data();
        face.camera.id = is_first ? original_.cameras[index].id : ids.take();
        camera_index_[face.camera.id] = is_first ? index : int(model_.cameras.size());
        (is_first ? model_.cameras[index] : model_.cameras.emplace_back()) = face.camera;
      }
    }
  }

  /// In the order in which COLMAP numbers them: by frame, and then by camera.
  void list_origins() {
    for (int photo = 0; photo < original_.view_count(); ++photo) {
      photo_by_id_[original_.views[photo].id] = photo;
      for (const Face& face : faces_[original_.views[photo].camera]) {
        origins_.push_back({photo, face});
      }
    }
    if (original_.frames.empty() || origins_.size() == original_.views.size()) return;
    std::vector<int> frame_of(original_.views.size());
    for (int frame = 0; frame < std::ssize(original_.frames); ++frame) {
      for (const int photo : photos_in(original_.frames[frame])) frame_of[photo] = frame;
    }
    std::ranges::stable_sort(origins_, {}, [&](const Origin& origin) {
      return std::pair(frame_of[origin.photo], origin.face.camera.id);
    });
  }

  std::vector<int> photos_in(const Frame& frame) const {
    std::vector<int> photos;
    for (const auto& [sensor, id] : frame.recordings) {
      if (sensor.type == SensorId::Type::camera) photos.push_back(photo_by_id_.at(id));
    }
    return photos;
  }

  void add_views() {
    FreeIds ids(original_.views);
    std::unordered_set<std::string> names;
    for (const View& view : original_.views) names.insert(view.name);
    for (const Origin& origin : origins_) {
      views_of_photo_[origin.photo].push_back(model_.view_count());
      View& view = model_.views.emplace_back(original_.views[origin.photo]);
      const Face& face = origin.face;
      if (face.name.empty()) continue;
      if (face.camera.id != original_.cameras[view.camera].id) view.id = ids.take();
      view.camera = camera_index_.at(face.camera.id);
      view.camera_from_world = Rigid3d{face.face_from_photo} * view.camera_from_world;
      view.keypoints = std::vector<Keypoint>();
      const std::string extension = std::filesystem::path(view.name).extension();
      std::string stem = view.name.substr(0, view.name.size() - extension.size());
      do {
        stem += '_';
        view.name = fmt::format("{}{}{}", stem, face.name, extension);
      } while (!names.insert(view.name).second);
    }
  }

  /// The only face of a photo keeps all its keypoints; one of several gets those that it shows.
  void move_keypoints(int photo) {
    const std::vector<int>& views = views_of_photo_[photo];
    if (origins_[views[0]].face.is_the_photo) return;
    const Lens<double> lens = original_.camera_of(photo).lens();
    const std::vector<Keypoint>& keypoints = original_.views[photo].keypoints;
    for (std::uint32_t i = 0; i < keypoints.size(); ++i) {
      const Vec3d ray = unproject(lens, keypoints[i].pixel).value_or(Vec3d::Zero());
      for (const int view : views) {
        const Face& face = origins_[view].face;
        const Vec3d turned = face.face_from_photo * ray;
        const Vec2d pixel = turned.z() > 0 ? face.camera.lens().project(turned) : Vec2d(-1, -1);
        if (face.name.empty()) {
          model_.views[view].keypoints[i].pixel = pixel;
        } else if (pixel.minCoeff() >= 0 && pixel.x() < face.camera.width &&
                   pixel.y() < face.camera.height) {
          model_.views[view].keypoints.push_back({pixel, keypoints[i].point_id});
          keypoint_origins_[view].push_back(i);
        }
      }
    }
  }

  void move_sources() {
    for (int view = 0; view < model_.view_count(); ++view) {
      Origin& origin = origins_[view];
      std::vector<int>& sources = model_.views[view].sources;
      for (const int photo : std::exchange(sources, {})) {
        sources.insert(sources.end(), views_of_photo_[photo].begin(), views_of_photo_[photo].end());
        origin.sources_were_split |= is_split(photo) || is_split(origin.photo);
      }
    }
  }

  void move_tracks() {
    for (SparsePoint& point : model_.points) {
      for (const auto& [photo, keypoint] : std::exchange(point.track, {})) {
        for (const int view : views_of_photo_[photo]) {
          const std::vector<std::uint32_t>& kept = keypoint_origins_[view];
          const auto found = std::ranges::lower_bound(kept, keypoint);
          if (!is_split(photo)) {
            point.track.push_back({view, keypoint});
          } else if (found != kept.end() && *found == keypoint) {
            point.track.push_back({view, std::uint32_t(found - kept.begin())});
          }
        }
      }
    }
  }

  void extend_rigs() {
    for (Rig& rig : model_.rigs) {
      for (const auto& [sensor, sensor_from_rig] : std::vector(rig.sensors)) {
        const auto camera = camera_index_.find(sensor.id);
        if (sensor.type != SensorId::Type::camera || camera == camera_index_.end()) continue;
        for (const Face& face : faces_.at(camera->second)) {
          if (face.camera.id == sensor.id) continue;
          Rig::Sensor& added = rig.sensors.emplace_back(Rig::Sensor{{.id = face.camera.id}});
          if (sensor_from_rig) {
            added.sensor_from_rig = Rigid3d{face.face_from_photo} * *sensor_from_rig;
          }
        }
      }
    }
  }

  void extend_frames() {
    for (Frame& frame : model_.frames) {
      for (const int photo : photos_in(frame)) {
        for (const int view : views_of_photo_[photo]) {
          if (model_.views[view].id == original_.views[photo].id) continue;
          frame.recordings.push_back({{.id = model_.camera_of(view).id}, model_.views[view].id});
        }
      }
      std::ranges::stable_sort(frame.recordings, {}, &Frame::Recording::sensor);
    }
  }

  const Model& original_;
  std::vector<std::vector<Face>> faces_;  ///< For each original camera that is in use.
  std::vector<std::vector<int>> views_of_photo_;
  /// For each face of a split photo, the indices that its keypoints have in the photo.
  std::vector<std::vector<std::uint32_t>> keypoint_origins_;
  std::unordered_map<std::uint32_t, int> camera_index_;
  std::unordered_map<std::uint64_t, int> photo_by_id_;
  Model model_;
  std::vector<Origin> origins_;
};

}  // namespace

PinholeModel pinhole_model(const Device& device, const Model& original, const Framing& framing) {
  return PinholeModelBuilder(device, original, framing).take();
}

}  // namespace epiloom::views
