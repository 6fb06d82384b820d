#include <fmt/format.h>

#include "colmap_map.hpp"
#include "epiloom/collections.hpp"
#include "epiloom/error.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

enum class MapType : std::uint8_t { geometric, photometric };

fs::path map_path(const fs::path& workspace, const std::string& kind, const View& view,
                  MapType type) {
  return workspace / "stereo" / (kind + "_maps") /
         (view.name + (type == MapType::geometric ? ".geometric.bin" : ".photometric.bin"));
}

/// Clears the pixels that `DepthMap` has no room for, and returns how many were not finite.
std::size_t sanitize(const DepthMap& map) {
  const ImageView<float> depth = map.depth.writable();
  const ImageView<float> normals = map.normals.writable();
  std::size_t not_finite = 0;
  for (int y = 0; y < depth.height; ++y) {
    for (int x = 0; x < depth.width; ++x) {
      const Vec3d normal = load_vector(map.normals.view(), x, y).cast<double>();
      const bool finite = std::isfinite(depth(x, y)) && normal.allFinite();
      const bool valid = finite && depth(x, y) > 0 && !normal.isZero(0);
      not_finite += finite ? 0 : 1;
      if (!valid) depth(x, y) = 0;
      store_vector(normals, x, y, valid ? Vec3f(normal.normalized().cast<float>()) : Vec3f::Zero());
    }
  }
  return not_finite;
}

class ReadDepth final : public Stage {
 public:
  struct Options {
    fs::path path;
    MapType input_type = MapType::geometric;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path,
                "A workspace with stereo/depth_maps/ and stereo/normal_maps/.", Affects::plan_only},
          Field{"input_type",
                &Options::input_type,
                {"geometric", "photometric"},
                "Which maps to read."}};
    }
  };

  explicit ReadDepth(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene")}, .outputs = {Port::of<DepthMaps>("depth")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const std::vector<View>& views = port<Scene>(inputs, "scene").model->views;
    const auto count_maps = [&](MapType type) {
      return std::ranges::count_if(views, [&](const View& view) { return has_map(view, type); });
    };
    const auto found = count_maps(options_.input_type);
    if (found == 0) {
      const bool wants_geometric = options_.input_type == MapType::geometric;
      std::string message =
          (options_.path / "stereo/depth_maps").string() + " has no map of this type";
      if (count_maps(wants_geometric ? MapType::photometric : MapType::geometric) > 0) {
        message +=
            fmt::format("; set input_type to {}", wants_geometric ? "photometric" : "geometric");
      }
      throw InputError(message);
    }
    if (found < std::ssize(views)) {
      planner.warn(fmt::format("only {} of {} views have a depth map", found, views.size()));
    }

    DepthMaps depth;
    for (const View& view : views) {
      depth.maps.push_back(has_map(view, options_.input_type) ? add_map(planner, view)
                                                              : Pending<DepthMap>());
    }
    return {{"depth", depth}};
  }

 private:
  bool has_map(const View& view, MapType type) const {
    return fs::exists(map_path(options_.path, "depth", view, type));
  }

  Pending<DepthMap> add_map(Planner& planner, const View& view) const {
    const fs::path depth = map_path(options_.path, "depth", view, options_.input_type);
    const fs::path normals = map_path(options_.path, "normal", view, options_.input_type);
    const Shape shape = read_map_shape(depth);
    if (shape.planes != 1) throw InputError(depth.string() + ": a depth map has one channel");
    if (const Shape found = read_map_shape(normals); found != Shape{shape.width, shape.height, 3}) {
      throw InputError(fmt::format("{}: it is {}x{}x{}, and its depth map needs {}x{}x3",
                                   normals.string(), found.width, found.height, found.planes,
                                   shape.width, shape.height));
    }
    const Work work{.phase = "read",
                    .name = view.name,
                    .key = planner.inspect(depth).add(planner.inspect(normals)),
                    .bytes = shape.count() * DepthMap::kBytesPerPixel};
    return planner.add(work, [depth, normals](Task& task) {
      DepthMap map{read_map(task.stream(), depth), read_map(task.stream(), normals)};
      if (const std::size_t count = sanitize(map); count > 0) {
        task.count("pixels_not_finite", static_cast<double>(count));
        task.warn(fmt::format("{}: ignored {} pixels whose depth or normal is not finite",
                              depth.string(), count));
      }
      return map;
    });
  }

  Options options_;
};

class WriteDepth final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool confidence = false;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path,
                "The workspace that gets stereo/depth_maps/ and stereo/normal_maps/.",
                Affects::plan_only},
          Field{"confidence", &Options::confidence,
                "Also write stereo/confidence_maps/, from 0 to 1.", Affects::plan_only}};
    }
  };

  explicit WriteDepth(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene"), Port::of<DepthMaps>("depth")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const Model& model = *port<Scene>(inputs, "scene").model;
    const auto& depth = port<DepthMaps>(inputs, "depth");
    for (int view = 0; view < model.view_count(); ++view) {
      const Pending<DepthMap> map = depth.maps.at(view);
      if (!map) continue;
      const auto add = [&](const std::string& kind, int planes, auto select) {
        const Work work{.phase = kind,
                        .name = model.views[view].name,
                        .needs = {map},
                        .bytes = model.camera_of(view).pixel_count() * planes * sizeof(float)};
        planner.add_file(work, map_path(options_.path, kind, model.views[view], MapType::geometric),
                         [map, select](Task& task, OutputFile& file) {
                           const Image<float> image = select(task, map);
                           file.write(map_header(image.shape()));
                           task.read(image.buffer(), [&](auto bytes) { file.write(bytes); });
                         });
      };
      add("depth", 1, [](Task& task, auto from) { return task.get_in_place(from).depth; });
      add("normal", 3, [](Task& task, auto from) { return task.get_in_place(from).normals; });
      if (options_.confidence) add("confidence", 1, confidence_as_floats);
    }
    return {};
  }

 private:
  static Image<float> confidence_as_floats(Task& task, Pending<DepthMap> from) {
    const Image<std::uint8_t> confidence = task.get(from).confidence;
    if (confidence.empty()) throw InputError("its depth maps come without confidence");
    Image<float> floats(task.stream(), confidence.shape());
    std::ranges::transform(confidence.values(), floats.writable().data,
                           [](float value) { return value / 255; });
    return floats;
  }

  Options options_;
};

}  // namespace

void register_depth_stages(Registrar& registrar) {
  registrar.add<ReadDepth>("read_depth", RunsOn::cpu,
                           "Reads the depth and normal maps of a COLMAP dense workspace.");
  registrar.add<WriteDepth>("write_depth", RunsOn::cpu,
                            "Writes depth and normal maps into a COLMAP dense workspace.");
}

}  // namespace epiloom::io
