#include <cstring>

#include "epiloom/collections.hpp"
#include "epiloom/error.hpp"
#include "model_folder.hpp"
#include "ply_header.hpp"
#include "stages.hpp"
#include "stereo_folder.hpp"

namespace epiloom::io {
namespace {

bool needs_doubles(Task& task, const Cloud& cloud) {
  return std::ranges::any_of(cloud.parts, [&](const Cloud::Part& part) {
    const Array<CloudPoint> points = task.get_in_place(part.chunk).points;
    if (points.empty() || part.origin.isZero(0)) return false;  // Then they are floats as it is.
    Buffer first = points.buffer();
    first.shape = {1};
    CloudPoint sample{};
    task.read(first, [&](auto bytes) {
      std::memcpy(static_cast<void*>(&sample), bytes.data(), sizeof sample);
    });
    return floats_would_show(part.origin, sample.position.cast<double>().norm());
  });
}

std::uint64_t count_points(Task& task, const Cloud& cloud) {
  std::uint64_t count = 0;
  for (const Cloud::Part& part : cloud.parts) count += task.get_in_place(part.chunk).points.width();
  if (count == 0 && !cloud.may_be_empty) {
    throw InputError(
        "the cloud is empty: no pixel agrees with enough other views; are the poses right?");
  }
  return count;
}

template <class Coordinate>
void write_vertices(Task& task, const Cloud::Part& part, OutputFile& file) {
  constexpr std::size_t kVertexBytes = sizeof(Vec3<Coordinate>) + sizeof(Vec3f) + 3;
  constexpr std::size_t kBatch = 1U << 14U;
  std::vector<std::byte> packed(kBatch * kVertexBytes);
  task.read(task.get_in_place(part.chunk).points.buffer(), [&](std::span<const std::byte> bytes) {
    std::span points(reinterpret_cast<const CloudPoint*>(bytes.data()),
                     bytes.size() / sizeof(CloudPoint));
    while (!points.empty()) {
      const auto batch = points.first(std::min(kBatch, points.size()));
      std::byte* out = packed.data();
      for (const CloudPoint& point : batch) {
        const Vec3<Coordinate> position =
            (part.origin + point.position.cast<double>()).cast<Coordinate>();
        std::memcpy(out, position.data(), sizeof position);
        std::memcpy(out + sizeof position, point.normal.data(), sizeof point.normal);
        std::memcpy(out + sizeof position + sizeof point.normal, &point.color, 3);
        out += kVertexBytes;
      }
      file.write(std::span(packed.data(), out));
      points = points.subspan(batch.size());
    }
  });
}

void write_ply(Task& task, const Cloud& cloud, OutputFile& file) {
  const std::uint64_t count = count_points(task, cloud);
  const bool doubles = needs_doubles(task, cloud);
  file.write(ply_header({count, doubles, true, true}));
  for (const Cloud::Part& part : cloud.parts) {
    doubles ? write_vertices<double>(task, part, file) : write_vertices<float>(task, part, file);
  }
  task.count("points", static_cast<double>(count));
}

void write_visibility(Task& task, const Cloud& cloud, OutputFile& file) {
  const std::uint64_t count = count_points(task, cloud);
  file.write(std::as_bytes(std::span(&count, 1)));
  for (const Cloud::Part& part : cloud.parts) {
    task.read(task.get_in_place(part.chunk).visibility.buffer(),
              [&](auto bytes) { file.write(bytes); });
  }
}

Work work_on(const Cloud& cloud) {
  Work work{.phase = "write"};
  for (const Cloud::Part& part : cloud.parts) {
    work.needs.push_back(part.chunk);
    work.key.add_each(part.origin);
    work.bytes += part.expected_points * sizeof(CloudPoint);
  }
  return work;
}

class WriteCloud final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool visibility = true;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path, "The PLY file.", Affects::plan_only},
          Field{"visibility", &Options::visibility,
                "Also write PATH.vis, which COLMAP's Delaunay mesher needs.", Affects::plan_only}};
    }
  };

  explicit WriteCloud(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.inputs = {Port::of<Cloud>("cloud")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& cloud = port<Cloud>(inputs, "cloud");
    std::map<std::string, Cloud> frames;
    if (cloud.parts.empty() && !cloud.may_be_empty) frames[""] = cloud;
    for (const Cloud::Part& part : cloud.parts) {
      frames[part.frame].parts.push_back(part);
      frames[part.frame].may_be_empty = cloud.may_be_empty;
    }
    for (const auto& [name, frame] : frames) {
      add_files(planner, frame, path_for_frame(options_.path, name));
    }
    return {};
  }

 private:
  void add_files(Planner& planner, const Cloud& cloud, const fs::path& ply) const {
    Work work = work_on(cloud);
    const auto add = [&](const fs::path& path, auto write) {
      work.name = path.filename();
      planner.add_file(work, path,
                       [cloud, write](Task& task, OutputFile& file) { write(task, cloud, file); });
    };
    add(ply, write_ply);
    if (options_.visibility) add(ply.string() + ".vis", write_visibility);
  }

  Options options_;
};

std::string encode_points(Task& task, const Cloud& cloud, ModelFormat format) {
  Model model;
  model.points.reserve(count_points(task, cloud));
  for (const Cloud::Part& part : cloud.parts) {
    const CloudChunk chunk = task.get(part.chunk);
    for (const CloudPoint& point : chunk.points.values()) {
      model.points.push_back(
          {model.points.size() + 1, part.origin + point.position.cast<double>(), point.color, -1});
    }
  }
  task.count("points", static_cast<double>(model.points.size()));
  return encode_model_part(model, "points3D", format);
}

class WriteCloudModel final : public Stage {
 public:
  struct Options {
    fs::path path;
    ModelFormat format = ModelFormat::binary;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path, "The model's folder.", Affects::plan_only},
          Field{"format", &Options::format, {"binary", "text"}, "The form of its files."}};
    }
  };

  explicit WriteCloudModel(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene"), Port::of<Cloud>("cloud")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& cloud = port<Cloud>(inputs, "cloud");
    const ModelFormat format = options_.format;
    refuse_hidden_model(options_.path, format);
    Model model = *port<Scene>(inputs, "scene").model;
    model.points.clear();
    for (View& view : model.views) {
      for (Keypoint& keypoint : view.keypoints) keypoint.point_id = Keypoint::kNoPoint;
    }
    for (const std::string_view part : needed_parts(&model, options_.path, format)) {
      const std::string content = encode_model_part(model, part, format);
      Work work = work_on(cloud);
      work.name = part;
      work.key.add(content);
      planner.add_file(
          work, model_file(options_.path, part, format), [=](Task& task, OutputFile& file) {
            count_points(task, cloud);  // An empty cloud leaves no file.
            file.write(part == "points3D" ? encode_points(task, cloud, format) : content);
          });
    }
    return {};
  }

 private:
  Options options_;
};

}  // namespace

void register_write_cloud(Registrar& registrar) {
  registrar.add<WriteCloud>("write_cloud", RunsOn::cpu,
                            "Writes a cloud as binary PLY, with COLMAP's visibility file.");
  registrar.add<WriteCloudModel>("write_cloud_model", RunsOn::cpu,
                                 "Writes a scene's COLMAP model with a cloud as its points.");
}

}  // namespace epiloom::io
