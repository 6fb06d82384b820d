#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>

#include "colmap_model.hpp"
#include "epiloom/error.hpp"
#include "epiloom/projection.hpp"
#include "field_reader.hpp"
#include "scene_files.hpp"

namespace epiloom::io {
namespace {

using IndexById = std::unordered_map<std::uint64_t, int>;

void add_id(const FieldReader& file, IndexById& index, std::uint64_t id) {
  if (!index.emplace(id, static_cast<int>(index.size())).second) {
    file.fail(fmt::format("id {} is used twice", id));
  }
}

int look_up(const FieldReader& file, const IndexById& index, std::uint64_t id,
            std::string_view kind) {
  const auto found = index.find(id);
  if (found == index.end()) {
    file.fail(fmt::format("{0} {1} is not in the {0}s file; is that cut off?", kind, id));
  }
  return found->second;
}

/// An index into `names`: spelt out in text, in any letter case.
int read_choice(FieldReader& file, std::string_view kind, const std::vector<std::string>& names) {
  if (!file.is_text()) {
    const auto id = file.number<std::int32_t>();
    if (id < 0 || id >= std::ssize(names))
      file.fail(fmt::format("unknown {} with id {}", kind, id));
    return id;
  }
  std::string name(file.word());
  for (char& letter : name)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) file.fail(unknown_name(kind, name, names));
  return static_cast<int>(found - names.begin());
}

Vec3d read_vector(FieldReader& file) {
  Vec3d vector;
  for (double& value : vector) value = file.number<double>();
  return vector;
}

Rigid3d read_pose(FieldReader& file) {
  Rigid3d pose;
  pose.rotation.w() = file.number<double>();
  pose.rotation.vec() = read_vector(file);
  pose.translation = read_vector(file);
  const double length = pose.rotation.norm();
  if (!std::isnormal(length)) file.fail("the quaternion has no direction");
  if (std::abs(length - 1) > 1e-15) pose.rotation.normalize();
  return pose;
}

SensorId read_sensor(FieldReader& file) {
  const int type =
      read_choice(file, "sensor type", {kSensorTypeNames.begin(), kSensorTypeNames.end()});
  return {static_cast<SensorId::Type>(type), file.number<std::uint32_t>()};
}

std::vector<Keypoint> read_keypoints(FieldReader& file) try {
  std::vector<Keypoint> keypoints;
  file.next_line();
  file.list([&] {
    const auto x = file.number<double>();
    const auto y = file.number<double>();
    keypoints.push_back({{x, y}, static_cast<std::uint64_t>(file.number<std::int64_t>())});
  });
  return keypoints;
} catch (const InputError& error) {
  if (!file.is_text()) throw;
  throw InputError(
      fmt::format("{} (each image needs a second line: its observations, or empty)", error.what()));
}

bool stays_inside_its_folder(const fs::path& name) {
  return name.is_relative() && name.has_filename() && name.filename() != "." &&
         std::ranges::count(name, "..") == 0;
}

class ModelReader {
 public:
  ModelReader(fs::path folder, ModelFormat format) : folder_(std::move(folder)), format_(format) {}

  Model read() && {
    read_cameras();
    read_views();
    read_points();
    if (fs::exists(path_of("rigs")) && fs::exists(path_of("frames"))) {
      read_rigs();
      read_frames();
    }
    return std::move(model_);
  }

 private:
  fs::path path_of(std::string_view part) const { return model_file(folder_, part, format_); }

  void read_cameras() {
    std::vector<std::string> names;
    for (const CameraModelInfo& known : camera_models()) names.emplace_back(known.name);
    for (FieldReader file(path_of("cameras")); file.next_record();) {
      Camera& camera = model_.cameras.emplace_back();
      camera.id = file.number<std::uint32_t>();
      add_id(file, cameras_, camera.id);
      camera.model = static_cast<CameraModel>(read_choice(file, "camera model", names));
      const auto width = file.number<std::uint64_t>();
      const auto height = file.number<std::uint64_t>();
      const Shape shape = with_context(file.place(), [&] { return checked_shape(width, height); });
      camera.width = shape.width;
      camera.height = shape.height;
      for (int i = 0; i < info(camera.model).parameter_count; ++i) {
        camera.parameters[i] = file.number<double>();
        if (i < focal_count(camera.model) && camera.parameters[i] <= 0) {
          file.fail("the focal length is not positive");
        }
      }
    }
  }

  void read_views() {
    std::unordered_set<std::string> names;
    for (FieldReader file(path_of("images")); file.next_record();) {
      if (model_.views.size() == kMaxViews) {
        file.fail(fmt::format("a model has at most {} images", kMaxViews));
      }
      View& view = model_.views.emplace_back();
      view.id = file.number<std::uint32_t>();
      add_id(file, views_, view.id);
      view.camera_from_world = read_pose(file);
      view.camera = look_up(file, cameras_, file.number<std::uint32_t>(), "camera");
      view.name = file.name();
      if (!stays_inside_its_folder(view.name)) {
        file.fail(fmt::format("\"{}\" does not name a file inside the image folder", view.name));
      }
      if (view.name.find_first_of("\r\n") != std::string::npos) {
        file.fail(fmt::format("the name {:?} holds a line break", view.name));
      }
      if (!names.insert(fs::path(view.name).lexically_normal()).second) {
        file.fail(fmt::format("two images are named \"{}\"", view.name));
      }
      view.keypoints = read_keypoints(file);
    }
  }

  void read_points() {
    IndexById points;
    FieldReader file(path_of("points3D"));
    while (file.next_record()) {
      SparsePoint& point = model_.points.emplace_back();
      point.id = file.number<std::uint64_t>();
      add_id(file, points, point.id);
      point.position = read_vector(file);
      point.color = {file.number<std::uint8_t>(), file.number<std::uint8_t>(),
                     file.number<std::uint8_t>(), 0};
      point.error_px = file.unchecked_number<double>();
      file.list([&] {
        const int view = look_up(file, views_, file.number<std::uint32_t>(), "image");
        const auto keypoint = file.number<std::uint32_t>();
        const View& seen_by = model_.views[view];
        if (keypoint >= seen_by.keypoints.size() && !seen_by.keypoints.empty()) {
          file.fail(fmt::format("image {} has no observation {}; is the images file cut off?",
                                seen_by.id, keypoint));
        }
        point.track.push_back({view, keypoint});
      });
    }
    for (View& view : model_.views) {
      for (Keypoint& keypoint : view.keypoints) {
        if (keypoint.point_id == Keypoint::kNoPoint || points.contains(keypoint.point_id)) continue;
        if (file.is_shorter_than_declared()) {
          file.fail("the file is cut off: it has fewer points than its header says");
        }
        keypoint.point_id = Keypoint::kNoPoint;  // Removed on purpose.
      }
    }
  }

  void read_rigs() {
    for (FieldReader file(path_of("rigs")); file.next_record();) {
      Rig& rig = model_.rigs.emplace_back();
      rig.id = file.number<std::uint32_t>();
      add_id(file, rigs_, rig.id);
      for (auto count = file.number<std::uint32_t>(); count > 0; --count) {
        Rig::Sensor& sensor = rig.sensors.emplace_back(Rig::Sensor{read_sensor(file)});
        if (rig.sensors.size() == 1) {
          sensor.sensor_from_rig = Rigid3d();
        } else if (file.number<std::uint8_t>() != 0) {
          sensor.sensor_from_rig = read_pose(file);
        }
      }
    }
  }

  /// Frames give the views their poses and their order.
  void read_frames() {
    std::vector<int> order;
    std::vector<bool> placed(model_.views.size());
    FieldReader file(path_of("frames"));
    while (file.next_record()) {
      Frame& frame = model_.frames.emplace_back();
      frame.id = file.number<std::uint32_t>();
      frame.rig_id = file.number<std::uint32_t>();
      const Rig& rig = model_.rigs[look_up(file, rigs_, frame.rig_id, "rig")];
      frame.rig_from_world = read_pose(file);
      for (auto count = file.number<std::uint32_t>(); count > 0; --count) {
        frame.recordings.push_back({read_sensor(file), file.number<std::uint64_t>()});
      }
      std::ranges::stable_sort(frame.recordings, {}, &Frame::Recording::sensor);
      for (const Frame::Recording& recording : frame.recordings) {
        if (recording.sensor.type != SensorId::Type::camera) continue;
        const int view = look_up(file, views_, recording.id, "image");
        const auto sensor = std::ranges::find(rig.sensors, recording.sensor, &Rig::Sensor::id);
        if (sensor == rig.sensors.end() || !sensor->sensor_from_rig) {
          file.fail(fmt::format("rig {} has no pose for camera {}", rig.id, recording.sensor.id));
        }
        if (placed[view]) file.fail(fmt::format("image {} is in two frames", recording.id));
        placed[view] = true;
        order.push_back(view);
        model_.views[view].camera_from_world = *sensor->sensor_from_rig * frame.rig_from_world;
      }
    }
    if (model_.frames.empty()) return model_.rigs.clear();
    if (order.size() < placed.size()) {
      file.fail(fmt::format("the frames hold only {} of the {} images; is the file cut off?",
                            order.size(), placed.size()));
    }
    model_.keep_views(order);
  }

  fs::path folder_;
  ModelFormat format_;
  Model model_;
  IndexById cameras_;
  IndexById views_;
  IndexById rigs_;
};

}  // namespace

std::optional<ModelFormat> find_model(const fs::path& folder) {
  for (const ModelFormat format : {ModelFormat::binary, ModelFormat::text}) {
    const auto is_there = [&](std::string_view part) {
      std::error_code ignored;
      return fs::exists(model_file(folder, part, format), ignored);
    };
    if (std::ranges::all_of(std::span(kModelParts).first(3), is_there)) return format;
  }
  return std::nullopt;
}

Model read_model(const fs::path& folder) {
  const std::optional<ModelFormat> format = find_model(folder);
  if (!format) {
    throw InputError(folder.string() +
                     ": a COLMAP model needs cameras, images and points3D, all .bin or all .txt");
  }
  return ModelReader(folder, *format).read();
}

}  // namespace epiloom::io
