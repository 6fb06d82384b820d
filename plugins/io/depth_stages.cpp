#include <fmt/format.h>

#include "colmap_map.hpp"
#include "epiloom/collections.hpp"
#include "epiloom/error.hpp"
#include "epiloom/restrict_depth.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

enum class MapType : std::uint8_t { geometric, photometric };

fs::path map_path(const fs::path& workspace, const std::string& folder, const View& view,
                  MapType type) {
  return workspace / "stereo" / folder /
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

/// Each pixel takes the plane of the one under its centre.
DepthMap shrink_map(const Stream& stream, const DepthMap& map, const Camera& camera, int max_side) {
  const Shape from = map.depth.shape();
  const double scale = double(max_side) / std::max(from.width, from.height);
  if (scale >= 1) return map;
  const Shape to{std::max(1, int(std::lround(scale * from.width))),
                 std::max(1, int(std::lround(scale * from.height)))};
  const Pinhole<float> large = camera.pinhole(from.width, from.height).cast<float>();
  const Pinhole<float> small = camera.pinhole(to.width, to.height).cast<float>();
  DepthMap shrunk{{stream, to}, {stream, Shape{to.width, to.height, 3}}};
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      const auto column = static_cast<int>((x + 0.5) * from.width / to.width);
      const auto row = static_cast<int>((y + 0.5) * from.height / to.height);
      const Vec3f normal = load_vector(map.normals.view(), column, row);
      const float ratio = normal.dot(large.ray_through_centre(column, row)) /
                          normal.dot(small.ray_through_centre(x, y));
      const bool is_grazing = !(std::abs(ratio - 1) < 0.05F);
      shrunk.depth.writable()(x, y) = map.depth.view()(column, row) * (is_grazing ? 1 : ratio);
      store_vector(shrunk.normals.writable(), x, y, normal);
    }
  }
  return shrunk;
}

class ReadDepth final : public Stage {
 public:
  struct Options {
    fs::path path;
    MapType input_type = MapType::geometric;
    std::optional<int> max_image_size;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path,
                "A workspace with stereo/depth_maps/ and stereo/normal_maps/.", Affects::plan_only},
          Field{"input_type",
                &Options::input_type,
                {"geometric", "photometric"},
                "Which maps to read."},
          Field{"max_image_size", &Options::max_image_size, 16, 65500,
                "Shrink maps whose longer side has more pixels."}};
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
    if (const auto wanted =
            std::ranges::count_if(views, [](const View& view) { return view.source_count != 0; });
        found < wanted) {
      planner.warn(fmt::format("only {} of {} views have a depth map", found, wanted));
    }

    DepthMaps depth;
    for (const View& view : views) {
      depth.maps.push_back(has_map(view, options_.input_type) ? add_map(planner, view)
                                                              : Pending<DepthMap>());
    }
    if (options_.max_image_size) shrink(planner, *port<Scene>(inputs, "scene").model, depth);
    return {{"depth", restrict_depth(planner, port<Scene>(inputs, "scene"), depth)}};
  }

 private:
  void shrink(Planner& planner, const Model& model, DepthMaps& depth) const {
    for (int view = 0; view < model.view_count(); ++view) {
      const Pending<DepthMap> map = depth.maps[view];
      if (!map) continue;
      const Camera& camera = model.camera_of(view);
      const int side = *options_.max_image_size;
      const Work work{
          .phase = "shrink",
          .name = model.views[view].name,
          .needs = {map},
          .key = model.key_of(view),
          .bytes = std::min<std::size_t>(camera.pixel_count(), std::size_t(side) * side) *
                   DepthMap::kBytesPerPixel};
      depth.maps[view] = planner.add(
          work, [=](Task& task) { return shrink_map(task.stream(), task.get(map), camera, side); });
    }
  }

  bool has_map(const View& view, MapType type) const {
    return view.source_count != 0 && fs::exists(map_path(options_.path, "depth_maps", view, type));
  }

  Pending<DepthMap> add_map(Planner& planner, const View& view) const {
    const fs::path depth = map_path(options_.path, "depth_maps", view, options_.input_type);
    const fs::path normals = map_path(options_.path, "normal_maps", view, options_.input_type);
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

void write_map(Task& task, const Image<float>& map, OutputFile& file) {
  file.write(map_header(map.shape()));
  task.read(map.buffer(), [&](auto bytes) { file.write(bytes); });
}

/// As a map of floats from 0 to 1.
void write_fractions(const Image<std::uint8_t>& bytes, OutputFile& file) {
  file.write(map_header(bytes.shape()));
  std::vector<float> row(bytes.width());
  for (auto rest = bytes.values(); !rest.empty(); rest = rest.subspan(row.size())) {
    std::ranges::transform(rest.first(row.size()), row.begin(),
                           [](float value) { return value / 255; });
    file.write(std::as_bytes(std::span(row)));
  }
}

/// For each pixel that sources confirm: its column, its row, their number and their indices.
void write_consistency_graph(ImageView<const std::uint8_t> consistent,
                             const std::vector<int>& sources, OutputFile& file) {
  file.write(map_header({consistent.width, consistent.height}));
  std::vector<std::int32_t> records;
  std::vector<std::int32_t> confirming;
  for (int y = 0; y < consistent.height; ++y, records.clear()) {
    for (int x = 0; x < consistent.width; ++x, confirming.clear()) {
      for (int i = 0; i < std::ssize(sources); ++i) {
        if (consistent(x, y, i) != 0) confirming.push_back(sources[i]);
      }
      if (confirming.empty()) continue;
      records.insert(records.end(), {x, y, static_cast<std::int32_t>(confirming.size())});
      records.insert(records.end(), confirming.begin(), confirming.end());
    }
    file.write(std::as_bytes(std::span(records)));
  }
}

class WriteDepth final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool write_confidence = false;
    bool write_selection_probabilities = false;
    bool write_consistency_graph = false;
    bool as_photometric = false;

    static auto fields() {
      constexpr Affects kPlan = Affects::plan_only;
      return std::tuple{
          Field{"path", &Options::path,
                "The workspace that gets stereo/depth_maps/ and stereo/normal_maps/.", kPlan},
          Field{"write_confidence", &Options::write_confidence,
                "Also write stereo/confidence_maps/, from 0 to 1.", kPlan},
          Field{"write_selection_probabilities", &Options::write_selection_probabilities,
                "Also write stereo/selection_maps/: how likely each source is to see each pixel.",
                kPlan},
          Field{"write_consistency_graph", &Options::write_consistency_graph,
                "Also write stereo/consistency_graphs/: the sources that confirm each pixel.",
                kPlan},
          Field{"as_photometric", &Options::as_photometric,
                "End the names in .photometric.bin, whatever made the maps.", kPlan}};
    }
  };

  explicit WriteDepth(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene"), Port::of<DepthMaps>("depth")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const Model& model = *port<Scene>(inputs, "scene").model;
    const auto& depth = port<DepthMaps>(inputs, "depth");
    depth.require_one_per_view(model);
    if ((options_.write_selection_probabilities || options_.write_consistency_graph) &&
        depth.source_use.empty()) {
      throw InputError(
          "its depth maps do not say what their sources did, so it can write neither selection "
          "probabilities nor a consistency graph");
    }
    for (int view = 0; view < model.view_count(); ++view) {
      if (depth.maps[view]) add_files(planner, model, depth, view);
    }
    return {};
  }

 private:
  void add_files(Planner& planner, const Model& model, const DepthMaps& depth, int index) const {
    const View& view = model.views[index];
    const auto path_in = [&](const std::string& folder) {
      return map_path(
          options_.path, folder, view,
          depth.geometric && !options_.as_photometric ? MapType::geometric : MapType::photometric);
    };
    const auto add = [&](const std::string& folder, ItemId need, std::size_t planes, auto write) {
      planner.add_file(
          {.phase = folder,
           .name = view.name,
           .needs = {need},
           .key = folder == "consistency_graphs" ? Key().add_each(view.sources) : Key(),
           .bytes = model.camera_of(index).pixel_count() * planes * sizeof(float)},
          path_in(folder), write);
    };

    const Pending<DepthMap> map = depth.maps[index];
    add("depth_maps", map, 1, [map](Task& task, OutputFile& file) {
      write_map(task, task.get_in_place(map).depth, file);
    });
    add("normal_maps", map, 3, [map](Task& task, OutputFile& file) {
      write_map(task, task.get_in_place(map).normals, file);
    });
    if (options_.write_confidence) {
      add("confidence_maps", map, 1, [map](Task& task, OutputFile& file) {
        const Image<std::uint8_t> confidence = task.get(map).confidence;
        if (confidence.empty()) throw InputError("its depth maps come without confidence");
        write_fractions(confidence, file);
      });
    }
    if (options_.write_selection_probabilities) {
      const Pending<SourceUse> use = depth.source_use[index];
      add("selection_maps", use, view.sources.size(),
          [use](Task& task, OutputFile& file) { write_fractions(task.get(use).selection, file); });
      std::string names;
      for (const int source : view.sources) names += model.views[source].name + '\n';
      planner.add_file({.phase = "source lists", .name = view.name, .key = Key().add(names)},
                       path_in("selection_maps").replace_extension(".txt"),
                       [names](Task&, OutputFile& file) { file.write(names); });
    }
    if (options_.write_consistency_graph) {
      const Pending<SourceUse> use = depth.source_use[index];
      add("consistency_graphs", use, 3 + view.sources.size() / 2,
          [use, sources = view.sources](Task& task, OutputFile& file) {
            write_consistency_graph(task.get(use).consistent.view(), sources, file);
          });
    }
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
