#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "checked_photo.hpp"
#include "epiloom/rgbd.hpp"
#include "stages.hpp"
#include "tum_lists.hpp"

namespace epiloom::io {
namespace {

constexpr double kTumDepthScale = 5000;

struct CameraOptions {
  std::optional<double> fx, fy, cx, cy, depth_scale;

  static auto fields() {
    using O = CameraOptions;
    return std::tuple{
        Field{"fx", &O::fx, 1, 1e6, "The focal length along x, in pixels. Unset, camera.json's."},
        Field{"fy", &O::fy, 1, 1e6, "The same along y."},
        Field{"cx", &O::cx, -1e6, 1e6, "The principal point; the top-left pixel's centre is 0."},
        Field{"cy", &O::cy, -1e6, 1e6, "The same along y."},
        Field{"depth_scale", &O::depth_scale, 1e-3, 1e7,
              "Units of depth in a metre. Unset, camera.json's, or 5000."}};
  }
};

/// Other keys than the camera's and the image size are ignored.
CameraOptions parse_camera_file(const std::string& text, Shape shape) {
  Json file;
  try {
    file = Json::parse(text, nullptr, true, true);
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
  if (!file.is_object()) throw InputError("it must be a JSON object with fx, fy, cx and cy");
  Json given = Json::object();
  for (const OptionInfo& option : option_table<CameraOptions>()) {
    if (file.contains(option.name)) given[option.name] = file[option.name];
  }
  const auto camera = parse_options<CameraOptions>(given);
  const Json width = file.value("width", Json(shape.width));
  const Json height = file.value("height", Json(shape.height));
  if (width != shape.width || height != shape.height) {
    throw InputError(fmt::format("it is for {}x{}, but the depth images are {}x{}", width.dump(),
                                 height.dump(), shape.width, shape.height));
  }
  return camera;
}

DepthCamera find_camera(Planner& planner, const fs::path& path, const CameraOptions& given,
                        Shape shape) {
  CameraOptions camera = given;
  CameraOptions from_file;
  if (std::error_code ignored; fs::exists(path, ignored)) {
    planner.inspect(path);
    const std::string text = read_file(path);
    from_file = with_context(path.string(), [&] { return parse_camera_file(text, shape); });
  }
  std::vector<std::string> missing;
  const auto complete = [&](const auto& field) {
    if (!(camera.*field.member)) camera.*field.member = from_file.*field.member;
    if (!(camera.*field.member) && field.member != &CameraOptions::depth_scale)
      missing.push_back(field.info.name);
  };
  std::apply([&](const auto&... fields) { (complete(fields), ...); }, CameraOptions::fields());
  if (!missing.empty()) {
    throw InputError(
        fmt::format("the camera's {} must be given, as options of this stage or in {}:\n"
                    "  freiburg1: {{\"fx\": 517.3, \"fy\": 516.5, \"cx\": 318.6, \"cy\": 255.3}}\n"
                    "  freiburg2: {{\"fx\": 520.9, \"fy\": 521.0, \"cx\": 325.1, \"cy\": 249.7}}\n"
                    "  freiburg3: {{\"fx\": 535.4, \"fy\": 539.2, \"cx\": 320.1, \"cy\": 247.6}}\n"
                    "  any Kinect: {{\"fx\": 525, \"fy\": 525, \"cx\": 319.5, \"cy\": 239.5}}",
                    fmt::join(missing, ", "), path.string()));
  }
  if (!camera.depth_scale) {
    planner.note(
        "taking 5000 units of depth a metre, as TUM does; for millimetres set depth_scale=1000");
  }
  return {{*camera.fx, *camera.fy, *camera.cx + 0.5, *camera.cy + 0.5},
          camera.depth_scale.value_or(kTumDepthScale)};
}

/// Decoding takes longer than tracking, so a PNG file is only checked at its two ends.
CheckedPhoto inspect_frame_image(Planner& planner, const fs::path& path, bool is_depth) {
  CheckedPhoto image{path};
  try {
    const Inspection inspection = planner.inspect(path, [&](std::string_view content) {
      const std::optional<PngHeader> png = peek_png(content);
      const Shape shape =
          png ? png->shape : check_photo(Stream(planner.device(), Backend::cpu), content).shape;
      return fmt::format("{} {} {:d}", shape.width, shape.height,
                         png && png->bits == 16 && png->channels == 1);
    });
    image.content = inspection.content;
    bool holds_depth = false;
    std::istringstream(inspection.summary) >> image.info.shape.width >> image.info.shape.height >>
        holds_depth;
    if (is_depth && !holds_depth)
      image.problem = path.string() + ": depth must be a 16-bit grey PNG file";
  } catch (const InputError& error) {
    image.problem = error.what();
  }
  return image;
}

/// Empty paths are passed over. All must have one size: `shape`, or else the first one's.
std::vector<CheckedPhoto> check_images(Planner& planner, const std::vector<fs::path>& paths,
                                       std::optional<Shape> shape) {
  const bool is_depth = !shape;
  std::vector<CheckedPhoto> images(paths.size());
  planner.device().parallel_for(static_cast<int>(paths.size()), [&](int i) {
    if (!paths[i].empty()) images[i] = inspect_frame_image(planner, paths[i], is_depth);
  });
  std::vector<std::string> problems;
  for (const auto& [path, content, info, problem] : images) {
    if (!problem.empty()) problems.push_back(problem);
    if (!problem.empty() || path.empty()) continue;
    if (!shape) shape = info.shape;
    if (info.shape == *shape) continue;
    problems.push_back(fmt::format("{} is {}x{}, but the first depth image is {}x{}", path.string(),
                                   info.shape.width, info.shape.height, shape->width,
                                   shape->height));
  }
  refuse_unusable(problems, paths.size(),
                  is_depth ? "depth images" : "colour images (color=false leaves them out)");
  return images;
}

template <class Decode>
auto decode_frame_image(const CheckedPhoto& checked, const Decode& decode) {
  const std::string content = read_file(checked.path);
  return with_context(checked.path.string(), [&] {
    auto image = decode(content);
    if (image.shape() != checked.info.shape) throw InputError("it changed during the run");
    return image;
  });
}

class ReadRgbd final : public Stage {
 public:
  struct Options : CameraOptions {
    fs::path path;
    bool color = true;
    double max_time_difference = 0.02;

    static auto fields() {
      constexpr Affects kPlan = Affects::plan_only;
      return std::tuple_cat(
          std::tuple{Field{"path", &Options::path,
                           "A folder with depth.txt, and perhaps rgb.txt and camera.json.", kPlan},
                     Field{"color", &Options::color, "Read the images of rgb.txt.", kPlan},
                     Field{"max_time_difference", &Options::max_time_difference, 0, 1e12,
                           "The most seconds between a depth image and its colour.", kPlan}},
          CameraOptions::fields());
    }
  };

  explicit ReadRgbd(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.outputs = {Port::of<RgbdSequence>("frames")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const std::vector<TimedFile> list = read_list(planner, "depth.txt");
    if (list.empty())
      throw InputError((options_.path / "depth.txt").string() + ": it lists no image");
    std::vector<fs::path> paths(list.size());
    std::ranges::transform(list, paths.begin(), &TimedFile::path);
    const std::vector<CheckedPhoto> depths = check_images(planner, paths, std::nullopt);
    const Shape shape = depths.front().info.shape;
    RgbdSequence sequence{find_camera(planner, options_.path / "camera.json", options_, shape),
                          shape};
    const std::vector<CheckedPhoto> colors =
        check_images(planner, color_paths(planner, list), shape);
    planner.count("frames", double(list.size()));

    const auto [fx, fy, cx, cy] = sequence.camera.pinhole;
    const Key camera = Key().add_each(std::array{fx, fy, cx, cy, sequence.camera.units_per_metre});
    for (std::size_t i = 0; i < list.size(); ++i) {
      sequence.frames.push_back(
          add_frame(planner, list[i].timestamp, camera, depths[i], colors[i]));
    }
    return {{"frames", sequence}};
  }

 private:
  std::vector<TimedFile> read_list(Planner& planner, const char* name) const {
    planner.inspect(options_.path / name);
    return read_tum_list(options_.path / name);
  }

  /// For each depth image; empty where it has none.
  std::vector<fs::path> color_paths(Planner& planner, const std::vector<TimedFile>& depths) const {
    std::vector<fs::path> paths(depths.size());
    if (std::error_code ignored; !options_.color || !fs::exists(options_.path / "rgb.txt", ignored))
      return paths;
    const std::vector<TimedFile> colors = read_list(planner, "rgb.txt");
    for (std::size_t i = 0; i < depths.size(); ++i) {
      if (const TimedFile* color =
              nearest_in_time(colors, depths[i].seconds, options_.max_time_difference))
        paths[i] = color->path;
    }
    const auto without = std::ranges::count(paths, fs::path());
    planner.count("color_frames", double(std::ssize(paths) - without));
    if (without > 0) {
      planner.note(
          fmt::format("{} of {} frames have no colour image within max_time_difference, {} s",
                      without, paths.size(), options_.max_time_difference));
    }
    return paths;
  }

  static RgbdSequence::Frame add_frame(Planner& planner, const std::string& name, Key camera,
                                       const CheckedPhoto& depth, const CheckedPhoto& color) {
    const std::size_t pixels = depth.info.shape.count();
    RgbdSequence::Frame frame{name};
    frame.depth = planner.add(
        {"depth", name, {}, camera.add(depth.content), 2 * pixels}, [depth](Task& task) {
          return DepthFrame{decode_frame_image(depth, [&](std::string_view content) {
            return decode_deep_photo(task.stream(), content).samples;
          })};
        });
    if (color.path.empty()) return frame;
    // Needing the depth keeps the two in step; else all depth would be read first, and held.
    frame.color = planner.add({"color", name, {frame.depth}, color.content, sizeof(Color) * pixels},
                              [color](Task& task) {
                                return decode_frame_image(color, [&](std::string_view content) {
                                  return decode_photo(task.stream(), content);
                                });
                              });
    return frame;
  }

  Options options_;
};

}  // namespace

void register_read_rgbd(Registrar& registrar) {
  registrar.add<ReadRgbd>("read_rgbd", RunsOn::cpu, "Reads a TUM RGB-D folder.");
}

}  // namespace epiloom::io
