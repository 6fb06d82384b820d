#include <fmt/format.h>

#include "epiloom/error.hpp"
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
    const fs::path path = find_point_file(options_.path);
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
    return {{"points", PointSet{origin, data, work.bytes}}};
  }

 private:
  Options options_;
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
  registrar.add<WritePoints>("write_points", RunsOn::cpu, "Writes a point set as binary PLY.");
}

}  // namespace epiloom::io
