#include <fmt/format.h>

#include "colmap_model.hpp"

namespace epiloom::io {
namespace {

/// The counterpart of `FieldReader`.
class FieldWriter {
 public:
  explicit FieldWriter(ModelFormat format) : is_text_(format == ModelFormat::text) {}

  template <class Records, class WriteRecord>
  std::string file(std::string_view kind, const Records& records, WriteRecord write_record) {
    if (is_text_) content_ = fmt::format("# Number of {}: {}\n", kind, records.size());
    list_size(records);
    for (const auto& record : records) {
      write_record(record);
      end_line();
    }
    return std::move(content_);
  }

  template <class... Numbers>
  void numbers(Numbers... values) {
    (field(values), ...);
  }
  void choice(int id, std::string_view name) { is_text_ ? text(name) : field(id); }
  void name(const std::string& value) {
    is_text_ ? text(value) : void(content_.append(value.c_str(), value.size() + 1));
  }
  /// Text has none: its lists fill the line.
  template <class List>
  void list_size(const List& list) {
    if (!is_text_) field(std::uint64_t{list.size()});
  }
  void end_line() {
    if (is_text_) content_ += '\n';
  }

  void pose(const Rigid3d& pose) {
    const Rotation& q = pose.rotation;
    const Vec3d& t = pose.translation;
    numbers(q.w(), q.x(), q.y(), q.z(), t.x(), t.y(), t.z());
  }
  void sensor(const SensorId& sensor) {
    choice(static_cast<int>(sensor.type), kSensorTypeNames.at(static_cast<int>(sensor.type)));
    field(sensor.id);
  }

 private:
  template <class T>
  void field(T value) {
    if (is_text_) return text(value);
    content_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  // A double gets the fewest digits that read back as the same bits.
  template <class T>
  void text(T value) {
    if (content_.back() != '\n') content_ += ' ';
    fmt::format_to(std::back_inserter(content_), "{}", value);
  }

  bool is_text_;
  std::string content_;
};

std::vector<Rig> rigs_of(const Model& model) {
  if (!model.frames.empty()) return model.rigs;
  std::vector<Rig> rigs;
  for (const Camera& camera : model.cameras) rigs.push_back({camera.id, {{{.id = camera.id}}}});
  return rigs;
}

std::vector<Frame> frames_of(const Model& model) {
  if (!model.frames.empty()) return model.frames;
  std::vector<Frame> frames;
  for (const View& view : model.views) {
    const std::uint32_t camera = model.cameras[view.camera].id;
    frames.push_back({view.id, camera, view.camera_from_world, {{{.id = camera}, view.id}}});
  }
  return frames;
}

}  // namespace

std::string encode_model_part(const Model& model, std::string_view part, ModelFormat format) {
  FieldWriter out(format);
  if (part == "cameras") {
    return out.file(part, model.cameras, [&](const Camera& camera) {
      out.numbers(camera.id);
      out.choice(static_cast<int>(camera.model), info(camera.model).name);
      out.numbers(std::uint64_t(camera.width), std::uint64_t(camera.height));
      for (int i = 0; i < info(camera.model).parameter_count; ++i)
        out.numbers(camera.parameters[i]);
    });
  }
  if (part == "images") {
    return out.file(part, model.views, [&](const View& view) {
      out.numbers(view.id);
      out.pose(view.camera_from_world);
      out.numbers(model.cameras[view.camera].id);
      out.name(view.name);
      out.end_line();
      out.list_size(view.keypoints);
      for (const auto& [pixel, point_id] : view.keypoints) {
        out.numbers(pixel.x(), pixel.y(), static_cast<std::int64_t>(point_id));
      }
    });
  }
  if (part == "points3D") {
    return out.file("points", model.points, [&](const SparsePoint& point) {
      out.numbers(point.id, point.position.x(), point.position.y(), point.position.z(),
                  point.color.red, point.color.green, point.color.blue, point.error_px);
      out.list_size(point.track);
      for (const auto& [view, keypoint] : point.track) out.numbers(model.views[view].id, keypoint);
    });
  }
  if (part == "rigs") {
    return out.file(part, rigs_of(model), [&](const Rig& rig) {
      out.numbers(rig.id, std::uint32_t(rig.sensors.size()));
      for (const Rig::Sensor& sensor : rig.sensors) {
        out.sensor(sensor.id);
        if (&sensor == &rig.sensors.front()) continue;
        out.numbers(std::uint8_t(sensor.sensor_from_rig.has_value()));
        if (sensor.sensor_from_rig) out.pose(*sensor.sensor_from_rig);
      }
    });
  }
  return out.file(part, frames_of(model), [&](const Frame& frame) {
    out.numbers(frame.id, frame.rig_id);
    out.pose(frame.rig_from_world);
    out.numbers(std::uint32_t(frame.recordings.size()));
    for (const Frame::Recording& recording : frame.recordings) {
      out.sensor(recording.sensor);
      out.numbers(recording.id);
    }
  });
}

}  // namespace epiloom::io
