#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "epiloom/launch.hpp"
#include "epiloom/registry.hpp"
#include "epiloom/stereo_calibration.hpp"
#include "remap.hpp"
#include "stages.hpp"

namespace epiloom::rig {
namespace {

/// It is loaded only for a calibration, since its libraries take longer to load than a pair to
/// match.
constexpr const char* kCalibrationReader = "read_calibration";

bool is_calibration(const fs::path& path) {
  constexpr std::size_t kOpeningBytes = 1U << 16U;
  std::string name = path.filename();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::set<fs::path> extensions{".txt", ".xml", ".yaml", ".yml"};
  const std::set<fs::path> stems{"calib", "calib_cam_to_cam", "calibration", "extrinsics",
                                 "intrinsics"};
  if (name.starts_with('.') || !extensions.contains(fs::path(name).extension())) return false;
  if (stems.contains(fs::path(name).stem())) return true;
  return fs::is_regular_file(path) && calibration_format(InputFile(path).read(kOpeningBytes));
}

StereoImage remap(const Stream& stream, const StereoImage& image, const Image<Vec2f>& map) {
  const Buffer result = stream.allocate(map.shape(), image.channels(), stream.memory());
  launch(stream, map.shape(),
         Remap{image.view(), map.view(), reinterpret_cast<std::uint8_t*>(result.data.get())});
  return {result};
}

class Rectify final : public Stage {
 public:
  struct Options : CalibrationOptions {
    fs::path path;
    std::string calibration = "auto";

    static auto fields() {
      return std::tuple_cat(
          std::tuple{Field{"path", &Options::path, "The folder in which to look for a calibration.",
                           Affects::plan_only},
                     Field{"calibration", &Options::calibration,
                           "auto, none, or the calibration's file; two files joined by a comma.",
                           Affects::plan_only}},
          CalibrationOptions::fields());
    }
  };

  explicit Rectify(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<StereoPairs>("pairs")},
            .outputs = {Port::of<StereoPairs>("pairs")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const std::vector<std::string> files = calibration_files();
    if (files.empty()) {
      planner.note("no calibration: the images count as rectified, and give no depth or cloud");
      return inputs;
    }
    const Registry registry;
    const Json options{
        {"path", files.front()},
        {"second_path", files.size() > 1 ? files.back() : ""},
        {"lens", Options::kLensNames.at(std::size_t(options_.lens))},
        {"kitti_cameras", Options::kKittiCameraNames.at(std::size_t(options_.kitti_cameras))}};
    const auto rectification = port<Rectification>(
        registry.create(kCalibrationReader, options)->plan(planner, inputs), "rectification");
    const Key reader_key = Key().add(registry.plugin_of(kCalibrationReader).version);

    auto pairs = port<StereoPairs>(inputs, "pairs");
    for (StereoPairs::Frame& frame : pairs.frames) {
      frame.rig = rectification.rig;
      if (!rectification.maps) continue;
      frame.shape = rectification.shape;
      frame.resampled = true;
      const Work work{.phase = "remap",
                      .name = frame.name,
                      .needs = {frame.pair, rectification.maps},
                      .key = reader_key,
                      .bytes = 2 * frame.shape.count() * frame.channels};
      frame.pair = planner.add(work, [pair = frame.pair, maps = rectification.maps](Task& task) {
        const StereoPair original = task.get(pair);
        const auto [left_map, right_map] = task.get(maps);
        return StereoPair{remap(task.stream(), original.left, left_map),
                          remap(task.stream(), original.right, right_map)};
      });
    }
    return {{"pairs", pairs}};
  }

 private:
  std::vector<std::string> calibration_files() const {
    const std::string& named = options_.calibration;
    if (named == "none") return {};
    if (named != "auto") {
      const std::size_t comma = named.find(',');
      if (std::error_code ignored; comma == std::string::npos || fs::exists(named, ignored)) {
        return {named};
      }
      return {named.substr(0, comma), named.substr(comma + 1)};
    }
    std::vector<std::string> found;
    for (const fs::path& path : fs::directory_iterator(options_.path)) {
      if (is_calibration(path)) found.push_back(path);
    }
    std::ranges::sort(found);
    if (found.size() <= 2) return found;
    throw InputError(
        fmt::format("{} all look like calibrations; set the option calibration to the "
                    "one or two to use",
                    fmt::join(found, ", ")));
  }

  Options options_;
};

}  // namespace

void register_rectify(Registrar& registrar) {
  registrar.add<Rectify>("rectify", RunsOn::cpu_and_cuda,
                         "Gives stereo pairs their calibration, if any, and rectifies them by it.");
}

}  // namespace epiloom::rig
