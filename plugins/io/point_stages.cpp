#include <fmt/format.h>

#include "epiloom/collections.hpp"
#include "point_file.hpp"
#include "point_table.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

/// `path` itself, or else the one file that adds `.ply` or `.pcd` to it, in any case.
fs::path find_point_file(const fs::path& path) {
  std::error_code error;
  if (fs::is_regular_file(path, error)) return path;
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::string stem = lower_case(path.filename().string());
  std::vector<fs::path> found;
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(folder, error), {})) {
    const std::string name = lower_case(entry.filename().string());
    if (name == stem + ".ply" || name == stem + ".pcd") found.push_back(entry);
  }
  if (error) throw InputError(fmt::format("{}: {}", folder.string(), error.message()));
  if (found.size() == 1) return found.front();
  if (found.empty()) {
    throw InputError(
        fmt::format("{0}: there is no file {1}, {1}.ply or {1}.pcd; the option path gives another",
                    folder.string(), path.filename().string()));
  }
  throw InputError(
      fmt::format("both {} and {} exist; move one away, or name one in the option path",
                  found[0].string(), found[1].string()));
}

PointSet add_point_file(Planner& planner, const fs::path& path) {
  const Inspection inspection = planner.inspect(path, [&](std::string_view content) {
    const auto [origin, data, dropped] =
        decode_points(Stream(planner.device(), Backend::cpu), content);
    std::size_t bytes = 0;
    for (const Buffer& buffer : to_record(data)) bytes += buffer.size_bytes();
    return Json{{"origin", {origin.x(), origin.y(), origin.z()}},
                {"points", data.points.width()},
                {"dropped", dropped},
                {"bytes", bytes}}
        .dump();
  });
  const Json summary = Json::parse(inspection.summary);
  planner.count("points", summary["points"]);
  planner.count("invalid_points", summary["dropped"]);

  const Vec3d origin(summary["origin"].get<std::array<double, 3>>().data());
  const Work work{.phase = "read", .key = inspection.content, .bytes = summary["bytes"]};
  const auto data = planner.add(work, [path, origin](Task& task) {
    const std::string content = read_file(path);
    return with_context(path.string(), [&] {
      const PointFile file = decode_points(task.stream(), content);
      if (file.origin != origin) throw InputError("it changed during the run");
      return file.data;
    });
  });
  return {origin, data, work.bytes};
}

class ReadPoints final : public Stage {
 public:
  struct Options {
    fs::path path;

    static auto fields() {
      return std::tuple{Field{"path", &Options::path,
                              "A PLY or PCD file; its extension may be left out.",
                              Affects::plan_only}};
    }
  };

  explicit ReadPoints(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.outputs = {Port::of<PointSet>("points")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    return {{"points", add_point_file(planner, find_point_file(options_.path))}};
  }

 private:
  Options options_;
};

/// The lists of a `.vis` file, once they are found to fit the cloud and its scene.
Array<std::uint32_t> read_visibility(const Stream& stream, const fs::path& path,
                                     std::uint64_t points, std::uint32_t views) {
  InputFile file(path);
  std::uint64_t declared = 0;
  file.read(std::as_writable_bytes(std::span(&declared, 1)));
  if (declared != points) {
    throw InputError(fmt::format("{}: it is for {} points, but its cloud has {} finite ones",
                                 path.string(), declared, points));
  }
  const std::size_t count = (file.size() - sizeof declared) / sizeof(std::uint32_t);
  if (!std::in_range<int>(count)) throw InputError(path.string() + ": it is larger than 8 GiB");
  Array<std::uint32_t> lists(stream, {static_cast<int>(count)});
  file.read(lists.buffer().bytes());
  std::span<const std::uint32_t> rest = lists.values();
  for (; points > 0 && !rest.empty() && rest[0] > 0 && rest[0] < rest.size(); --points) {
    if (std::ranges::max(rest.subspan(1, rest[0])) >= views) {
      throw InputError(
          fmt::format("{}: it names a view past the scene's {}", path.string(), views));
    }
    rest = rest.subspan(1 + rest[0]);
  }
  if (points > 0 || !rest.empty()) {
    throw InputError(path.string() + ": it lacks a list of views for each point; is it cut off?");
  }
  return lists;
}

class ReadCloud final : public Stage {
 public:
  struct Options {
    fs::path path;

    static auto fields() {
      return std::tuple{Field{"path", &Options::path, "A PLY file with normals, beside PATH.vis.",
                              Affects::plan_only}};
    }
  };

  explicit ReadCloud(Options options) : path_(std::move(options.path)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene")}, .outputs = {Port::of<Cloud>("cloud")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const PointSet set = add_point_file(planner, path_);
    const fs::path lists = path_.string() + ".vis";
    const int views = port<Scene>(inputs, "scene").model->view_count();
    const Work work{"join", "", {set.data}, planner.inspect(lists).add(views), set.expected_bytes};
    const auto chunk = planner.add(work, [=, this](Task& task) {
      const auto [positions, normals, colors] = task.get(set.data);
      if (normals.empty()) throw InputError(path_.string() + ": its points have no normals");
      Array<CloudPoint> points(task.stream(), positions.shape());
      for (int i = 0; i < points.width(); ++i) {
        points.writable()[i] = {positions.view()[i], normals.view()[i],
                                colors.empty() ? Color{} : colors.view()[i]};
      }
      return CloudChunk{points, read_visibility(task.stream(), lists, points.width(), views)};
    });
    return {{"cloud", Cloud{{{set.origin, chunk, set.expected_bytes / sizeof(CloudPoint)}}}}};
  }

 private:
  fs::path path_;
};

class WritePoints final : public Stage {
 public:
  struct Options {
    fs::path path;

    static auto fields() {
      return std::tuple{Field{"path", &Options::path, "The PLY file.", Affects::plan_only}};
    }
  };

  explicit WritePoints(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.inputs = {Port::of<PointSet>("points")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& set = port<PointSet>(inputs, "points");
    const Work work{.phase = "write",
                    .needs = {set.data},
                    .key = Key().add_each(set.origin),
                    .bytes = set.expected_bytes};
    planner.add_file(work, options_.path, [set](Task& task, OutputFile& file) {
      write_points(set.origin, task.get(set.data), file);
    });
    return {};
  }

 private:
  Options options_;
};

}  // namespace

void register_point_stages(Registrar& registrar) {
  registrar.add<ReadPoints>("read_points", RunsOn::cpu, "Reads a point cloud from PLY or PCD.");
  registrar.add<ReadCloud>("read_cloud", RunsOn::cpu,
                           "Reads a fused cloud with COLMAP's visibility file.");
  registrar.add<WritePoints>("write_points", RunsOn::cpu, "Writes a point set as binary PLY.");
}

}  // namespace epiloom::io
