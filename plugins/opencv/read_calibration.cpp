#include <fmt/format.h>
#include <fmt/ranges.h>

#include "calibration.hpp"
#include "stages.hpp"

namespace epiloom::opencv {
namespace {

constexpr std::size_t kMaxCalibrationBytes = std::size_t{4} << 20U;
constexpr double kMostOffCentre = 0.2;

/// Without a byte-order mark, and with only `\n` and spaces for white space.
std::string read_plain_text(const fs::path& path) {
  InputFile file(path);
  const auto refuse = [&](const char* cause) { throw InputError(path.string() + ": " + cause); };
  if (file.size() > kMaxCalibrationBytes) refuse("a calibration has at most 4 MiB");
  std::string text = file.read();
  if (text.find('\0') != std::string::npos) refuse("it holds NUL bytes; save it as UTF-8 text");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') != std::string::npos) std::erase(text, '\r');
  std::ranges::replace(text, '\r', '\n');
  std::ranges::replace(text, '\t', ' ');
  if (!calibration_format(text)) refuse("it is not an OpenCV, KITTI or Middlebury calibration");
  return text;
}

const StereoPairs::Frame& typical_frame(const StereoPairs& pairs) {
  const StereoPairs::Frame& first = pairs.frames.at(0);
  for (const StereoPairs::Frame& frame : pairs.frames) {
    if (frame.shape == first.shape) continue;
    throw InputError(fmt::format(
        "one calibration cannot serve pair {} of {}x{} and pair {} of {}x{}", first.name,
        first.shape.width, first.shape.height, frame.name, frame.shape.width, frame.shape.height));
  }
  return first;
}

/// Many files state no size, and then only this shows that they are for other images.
void warn_if_off_centre(Planner& planner, const Calibration& calibration, Shape images) {
  const cv::Matx33d matrix = calibration.raw ? calibration.raw->front().matrix
                                             : calibration.projections[0].get_minor<3, 3>(0, 0);
  if (std::abs(matrix(0, 2) / images.width - 0.5) <= kMostOffCentre &&
      std::abs(matrix(1, 2) / images.height - 0.5) <= kMostOffCentre) {
    return;
  }
  planner.warn(fmt::format(
      "the calibration's principal point ({:.0f}, {:.0f}) is far from the centre of {}x{} images; "
      "were they resized?",
      matrix(0, 2), matrix(1, 2), images.width, images.height));
}

class ReadCalibration final : public Stage {
 public:
  struct Options : CalibrationOptions {
    fs::path path;
    std::string second_path;

    static auto fields() {
      return std::tuple_cat(
          std::tuple{Field{"path", &Options::path, "An OpenCV, KITTI or Middlebury calibration.",
                           Affects::plan_only},
                     Field{"second_path", &Options::second_path,
                           "The rest of an OpenCV calibration.", Affects::plan_only}},
          CalibrationOptions::fields());
    }
  };

  explicit ReadCalibration(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<StereoPairs>("pairs")},
            .outputs = {Port::of<Rectification>("rectification")}};
  }

  // Its item does not refer to it, so `rectify` need not keep it.
  Ports plan(Planner& planner, const Ports& inputs) const override {
    const StereoPairs::Frame& frame = typical_frame(port<StereoPairs>(inputs, "pairs"));
    std::vector<std::string> paths{options_.path};
    if (!options_.second_path.empty()) paths.push_back(options_.second_path);
    std::vector<TextFile> texts;
    Key key = Key().add(frame.shape.width).add(frame.shape.height).add(frame.from_colour_camera);
    for (const std::string& path : paths) {
      texts.push_back({path, read_plain_text(path)});
      key.add(planner.inspect(path));
    }

    const std::string files = fmt::format("{}", fmt::join(paths, " and "));
    const Calibration calibration = with_context(files, [&] { return parse(texts, frame); });
    Rectification result{with_context(files, [&] { return calibration.rig(); }), calibration.shape};
    warn_if_off_centre(planner, calibration, frame.shape);
    report(planner, files, result.rig, calibration.raw.has_value());
    if (calibration.raw) {
      const Work work{
          .phase = "maps", .key = key, .bytes = 2 * result.shape.count() * sizeof(Vec2f)};
      result.maps = planner.add(work, [calibration](Task& task) {
        use_threads_of(task.stream().device());
        return calibration.maps(Stream(task.stream().device(), Backend::cpu));
      });
    }
    return {{"rectification", result}};
  }

 private:
  Calibration parse(const std::vector<TextFile>& texts, const StereoPairs::Frame& frame) const {
    using enum CalibrationFormat;
    using Cameras = CalibrationOptions::KittiCameras;
    const auto format = calibration_format(texts.front().text);
    if (texts.size() > 1 && (format != opencv || calibration_format(texts.back().text) != opencv)) {
      throw InputError("these are two calibrations; set the option calibration to one of them");
    }
    if (format == middlebury) return parse_middlebury(texts.front().text, frame.shape);
    if (format == kitti) {
      return parse_kitti(texts.front().text, frame.shape,
                         options_.kitti_cameras == Cameras::automatic
                             ? frame.from_colour_camera
                             : options_.kitti_cameras == Cameras::colour);
    }
    try {
      return parse_storage(texts, frame.shape, options_.lens);
    } catch (const cv::Exception& error) {
      throw InputError("OpenCV cannot use it: " + error.err);
    }
  }

  static void report(Planner& planner, const std::string& files, const StereoRig& rig,
                     bool rectifies) {
    planner.note(fmt::format("calibration in {}: focal length {:.1f} px, baseline {:.6g}; {}",
                             files, rig.left.fx_px, rig.baseline,
                             rectifies ? "rectifying" : "the images are rectified already"));
    planner.count("fx_px", rig.left.fx_px);
    planner.count("fy_px", rig.left.fy_px);
    planner.count("cx_px", rig.left.cx_px);
    planner.count("cy_px", rig.left.cy_px);
    planner.count("baseline", rig.baseline);
    planner.count("disparity_offset_px", rig.disparity_offset_px);
  }

  Options options_;
};

}  // namespace

void register_read_calibration(Registrar& registrar) {
  registrar.add<ReadCalibration>("read_calibration", RunsOn::cpu,
                                 "Reads an OpenCV, KITTI or Middlebury calibration for `rectify`.");
}

}  // namespace epiloom::opencv
