#include <fmt/format.h>

#include "model_folder.hpp"
#include "photo_file.hpp"
#include "ply_header.hpp"
#include "point_file.hpp"
#include "scene_files.hpp"
#include "stages.hpp"
#include "thinning.hpp"

namespace epiloom::io {
namespace {

constexpr float kStepsPerUnit = 1000;  // Nerfstudio's millimetres.
constexpr float kMostSteps = 65535;
constexpr float kFewestSteps = 100;  // Rounding then moves a depth by at most half a percent.

// 3DGS reads this name, and would otherwise keep a copy of an earlier run's points under it.
constexpr const char* kSeedCloud = "sparse/0/points3D.ply";

enum class DepthFormat : std::uint8_t { automatic, png, npy };

/// Trainers compute in floats, so a model far from its origin is moved to the cameras' middle.
Vec3d training_origin(const Model& model) {
  Eigen::AlignedBox3d centres;
  double reach = 0;
  for (const View& view : model.views) {
    centres.extend(view.centre());
    reach = max(reach, view.depth_range.far);
  }
  reach = max(reach, centres.sizes().norm());
  if (!floats_would_show(centres.center(), reach)) return Vec3d::Zero();
  return centres.center().array().round();
}

bool fits_png(const View& view) {
  const DepthRange& range = view.depth_range;
  return view.sources.empty() ||
         (range.near * kStepsPerUnit >= kFewestSteps && range.far * kStepsPerUnit <= kMostSteps);
}

void write_png_depth(Task& task, const Image<float>& depth, const std::string& name,
                     OutputFile& file) {
  const Image<std::uint16_t> steps(task.stream(), depth.shape());
  std::size_t lost = 0;
  std::ranges::transform(depth.values(), steps.writable().data, [&](float value) {
    const float rounded = std::round(value * kStepsPerUnit);
    const bool fits = rounded >= kFewestSteps && rounded <= kMostSteps;
    lost += value > 0 && !fits ? 1 : 0;
    return static_cast<std::uint16_t>(fits ? rounded : 0);
  });
  file.write(encode_png(steps.buffer()));
  if (lost == 0) return;
  task.count("pixels_out_of_range", static_cast<double>(lost));
  task.warn(fmt::format(
      "{}: {} depths outside 0.1 to 65.535 are written as unknown; depth_format npy keeps them",
      name, lost));
}

void write_npy_depth(const Image<float>& depth, OutputFile& file) {
  constexpr std::string_view kStartOf128Bytes("\x93NUMPY\x01\x00\x76\x00", 10);
  file.write(kStartOf128Bytes);
  file.write(fmt::format(
      "{:117}\n", fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {})}}",
                              depth.height(), depth.width())));
  std::vector<float> steps(depth.values().begin(), depth.values().end());
  for (float& value : steps) value *= kStepsPerUnit;
  file.write(std::as_bytes(std::span(steps)));
}

PointData thin_cloud(Task& task, const Cloud& cloud, const Vec3d& origin, std::size_t count) {
  constexpr std::size_t kCandidatesPerSeed = 32;
  std::size_t total = 0;
  for (const Cloud::Part& part : cloud.parts) total += task.get_in_place(part.chunk).points.width();
  if (total == 0) throw InputError("the cloud is empty, so it gives no seed points");
  const std::size_t stride = divide_up(total, kCandidatesPerSeed * count);
  std::vector<Vec3f> positions;
  std::vector<Vec3f> normals;
  std::vector<Color> colors;
  std::size_t next = 0;
  for (const Cloud::Part& part : cloud.parts) {
    task.read(task.get_in_place(part.chunk).points.buffer(), [&](std::span<const std::byte> bytes) {
      const std::span points(reinterpret_cast<const CloudPoint*>(bytes.data()),
                             bytes.size() / sizeof(CloudPoint));
      for (; next < points.size(); next += stride) {
        positions.emplace_back((part.origin - origin).cast<float>() + points[next].position);
        normals.push_back(points[next].normal);
        colors.push_back(points[next].color);
      }
      next -= points.size();
    });
  }
  const std::vector<std::size_t> chosen = choose_evenly(positions, count);
  const auto pick = [&]<class T>(const std::vector<T>& values) {
    Array<T> picked(task.stream(), {static_cast<int>(chosen.size())});
    std::ranges::transform(chosen, picked.writable().data,
                           [&](std::size_t i) { return values[i]; });
    return picked;
  };
  task.count("points", static_cast<double>(chosen.size()));
  return {pick(positions), pick(normals), pick(colors)};
}

std::string encode_seeds(const PointData& seeds) {
  Model model;
  for (int i = 0; i < seeds.points.width(); ++i) {
    model.points.push_back(
        {std::uint64_t(i) + 1, seeds.points.view()[i].cast<double>(), seeds.colors.view()[i]});
  }
  return encode_model_part(model, "points3D", ModelFormat::binary);
}

class WriteSplat final : public Stage {
 public:
  struct Options {
    fs::path path;
    int num_points = 200'000;
    DepthFormat depth_format = DepthFormat::automatic;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path,
                "The workspace that gets transforms.json, depths/ and sparse/0/.",
                Affects::plan_only},
          Field{"num_points", &Options::num_points, 1, 2e7, "The most seed points.",
                Affects::plan_only},
          Field{"depth_format",
                &Options::depth_format,
                {"auto", "png", "npy"},
                "16-bit PNG or NumPy floats; auto takes PNG if it holds the views' depth ranges."}};
    }
  };

  explicit WriteSplat(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene"), Port::of<DepthMaps>("depth"),
                       Port::of<Cloud>("cloud")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& scene = port<Scene>(inputs, "scene");
    const auto& depth = port<DepthMaps>(inputs, "depth");
    const Model& model = *scene.model;
    depth.require_one_per_view(model);
    const bool as_png = options_.depth_format == DepthFormat::automatic
                            ? std::ranges::all_of(model.views, fits_png)
                            : options_.depth_format == DepthFormat::png;
    const TransformsLayout layout{as_png ? ".png" : ".npy", kSeedCloud, !scene.masks.empty(),
                                  training_origin(model)};
    if (!layout.origin.isZero(0)) {
      planner.note(fmt::format("the files for training have their origin at {} {} {}",
                               layout.origin.x(), layout.origin.y(), layout.origin.z()));
    }
    add_known_file(planner, options_.path / "transforms.json", encode_transforms(model, layout));
    add_poses(planner, model, layout.origin);
    add_seeds(planner, port<Cloud>(inputs, "cloud"), layout);
    for (int view = 0; view < model.view_count(); ++view) {
      const std::string& name = model.views[view].name;
      const Shape shape{model.camera_of(view).width, model.camera_of(view).height};
      const Pending<DepthMap> map = depth.maps[view];
      Work work{.phase = "depths",
                .name = name,
                .key = model.key_of(view),
                .bytes = shape.count() * (as_png ? 1 : sizeof(float))};
      if (map) work.needs = {map};
      planner.add_file(work, options_.path / "depths" / (name + layout.depth_extension),
                       [=](Task& task, OutputFile& file) {
                         const Image<float> values =
                             map ? task.get(map).depth : Image<float>(task.stream(), shape);
                         if (!map) std::fill_n(values.writable().data, shape.count(), 0.F);
                         as_png ? write_png_depth(task, values, name, file)
                                : write_npy_depth(values, file);
                       });
    }
    return {};
  }

 private:
  fs::path model_part(std::string_view part) const {
    return model_file(options_.path / "sparse/0", part, ModelFormat::binary);
  }

  void add_poses(Planner& planner, const Model& model, const Vec3d& origin) const {
    Model moved;
    moved.cameras = model.cameras;
    for (const View& view : model.views) {
      moved.views.push_back({view.id, view.name, view.camera,
                             view.camera_from_world * Rigid3d{.translation = origin}});
    }
    for (const std::string_view part : {"cameras", "images"}) {
      add_known_file(planner, model_part(part),
                     encode_model_part(moved, part, ModelFormat::binary));
    }
  }

  void add_seeds(Planner& planner, const Cloud& cloud, const TransformsLayout& layout) const {
    const auto count = static_cast<std::size_t>(options_.num_points);
    Work work{.phase = "thin",
              .name = "seeds",
              .key = Key().add(count).add_each(layout.origin),
              .bytes = count * sizeof(CloudPoint)};
    for (const Cloud::Part& part : cloud.parts) {
      work.needs.push_back(part.chunk);
      work.key.add_each(part.origin);
    }
    const Pending<PointData> seeds = planner.add(work, [=, origin = layout.origin](Task& task) {
      return thin_cloud(task, cloud, origin, count);
    });
    planner.add_file({.phase = "seeds", .name = "cloud", .needs = {seeds}, .bytes = work.bytes},
                     options_.path / layout.cloud, [seeds](Task& task, OutputFile& file) {
                       write_points(Vec3d::Zero(), task.get(seeds), file);
                     });
    planner.add_file({.phase = "seeds", .name = "model", .needs = {seeds}, .bytes = 2 * work.bytes},
                     model_part("points3D"), [seeds](Task& task, OutputFile& file) {
                       file.write(encode_seeds(task.get(seeds)));
                     });
  }

  Options options_;
};

}  // namespace

void register_write_splat(Registrar& registrar) {
  registrar.add<WriteSplat>("write_splat", RunsOn::cpu,
                            "Writes poses, depth and seed points for splatting and NeRF trainers.");
}

}  // namespace epiloom::io
