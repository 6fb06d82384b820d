#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "epiloom/error.hpp"
#include "point_file.hpp"
#include "point_table.hpp"
#include "scene_files.hpp"

namespace epiloom::io {
namespace {

using Node = nlohmann::json;

constexpr int kMaxJsonDepth = 32;

void refuse_deep_nesting(const Node& node, int depth) {
  if (!node.is_structured()) return;
  if (depth == kMaxJsonDepth) throw InputError(fmt::format("nested over {} deep", kMaxJsonDepth));
  for (const Node& child : node) refuse_deep_nesting(child, depth + 1);
}

/// Null if it is absent.
const Node& member(const Node& object, const char* key) {
  static const Node kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

double number_in(const Node& node, std::string_view key) {
  if (!node.is_number()) throw InputError(fmt::format("\"{}\" must hold numbers", key));
  return node.get<double>();
}

std::string text_in(const Node& node, std::string_view key) {
  if (!node.is_string()) throw InputError(fmt::format("\"{}\" must be a string", key));
  return node.get<std::string>();
}

Eigen::Affine3d matrix_of(const Node& object, const char* key) {
  const Node& rows = member(object, key);
  const auto is_row = [](const Node& row) { return row.is_array() && row.size() == 4; };
  if (!rows.is_array() || rows.size() < 3 || rows.size() > 4 ||
      !std::all_of(rows.begin(), rows.end(), is_row)) {
    throw InputError(fmt::format("\"{}\" must be 3 or 4 rows of 4 numbers", key));
  }
  Eigen::Affine3d matrix = Eigen::Affine3d::Identity();
  for (std::size_t i = 0; i < 4 * rows.size(); ++i) {
    matrix(int(i / 4), int(i % 4)) = number_in(rows[i / 4][i % 4], key);
  }
  if (!matrix.matrix().row(3).head<3>().isZero(1e-6)) {
    throw InputError(fmt::format("the last row of \"{}\" must be 0 0 0 1; is it transposed?", key));
  }
  return matrix;
}

fs::path path_of(const Node& object, const char* key, const fs::path& folder) {
  std::string text = text_in(member(object, key), key);
  std::ranges::replace(text, '\\', '/');
  const fs::path name = fs::path(text).filename();
  if (name.empty() || name == "." || name == ".." ||
      text.find_first_of(std::string_view("\0\r\n", 3)) != std::string::npos) {
    throw InputError(fmt::format("\"{}\" is {:?}, which names no file", key, text));
  }
  return folder / text;
}

/// A frame's settings, over those of the whole file.
struct FrameSettings {
  const Node& file;
  const Node& frame;

  const Node& operator[](const char* key) const {
    return member(member(frame, key).is_null() ? file : frame, key);
  }
  std::optional<double> number(const char* key) const {
    const Node& node = (*this)[key];
    return node.is_null() ? std::nullopt : std::optional(number_in(node, key));
  }
  std::optional<double> positive(const char* key, double below = 1e12) const {
    const std::optional<double> value = number(key);
    if (value && !(*value > 1e-12 && *value < below)) {
      throw InputError(fmt::format("\"{}\" must be above 0 and below {:.6g}", key, below));
    }
    return value;
  }
};

/// A camera with its model and distortion, and nothing else.
Camera lens_of(const FrameSettings& settings) {
  constexpr std::array kKeys{"k1", "k2", "k3", "k4", "p1", "p2", "k5", "k6"};
  constexpr std::size_t kListed = 6;
  const Node& list = settings["distortion_params"];
  if (!list.is_null() && (!list.is_array() || list.size() != kListed)) {
    throw InputError("\"distortion_params\" must be k1, k2, k3, k4, p1 and p2");
  }
  std::array<double, kKeys.size()> values{};
  for (std::size_t i = 0; i < kKeys.size(); ++i) {
    values[i] = i < list.size() ? number_in(list[i], "distortion_params")
                                : settings.number(kKeys[i]).value_or(0);
  }
  const auto [k1, k2, k3, k4, p1, p2, k5, k6] = values;
  if (k5 != 0 || k6 != 0) throw InputError("this format's lenses have no k5 or k6");

  const Node& named = settings["camera_model"];
  const std::string model = named.is_null() ? "opencv" : lower_case(text_in(named, "camera_model"));
  if (model == "opencv_fisheye" || settings["is_fisheye"] == true) {
    if (p1 != 0 || p2 != 0) throw InputError("a fisheye camera cannot have p1 or p2");
    return {.model = CameraModel::opencv_fisheye, .parameters = {0, 0, 0, 0, k1, k2, k3, k4}};
  }
  const std::vector<std::string> known{"opencv",         "opencv_fisheye", "pinhole",
                                       "simple_pinhole", "simple_radial",  "radial"};
  if (std::ranges::count(known, model) == 0) {
    throw InputError(unknown_name("camera_model", model.substr(0, 40), known));
  }
  if (k4 != 0) {
    throw InputError(
        "k4 is not 0: here it multiplies r^8, which no COLMAP camera but a fisheye has; undistort "
        "the images first, or set \"camera_model\" to OPENCV_FISHEYE if that is the lens");
  }
  Camera camera{.model = k3 != 0 ? CameraModel::full_opencv : CameraModel::opencv,
                .parameters = {0, 0, 0, 0, k1, k2, p1, p2, k3}};
  if (camera.parameters == Camera().parameters) camera.model = CameraModel::pinhole;
  return camera;
}

std::function<Camera(Shape)> camera_of_frame(const FrameSettings& settings) {
  const auto fx = settings.positive("fl_x");
  const auto fy = settings.positive("fl_y");
  const auto angle_x = fx ? std::nullopt : settings.positive("camera_angle_x", std::numbers::pi);
  const auto angle_y = fx ? std::nullopt : settings.positive("camera_angle_y", std::numbers::pi);
  if (!fx && !angle_x) throw InputError("it needs \"fl_x\" or \"camera_angle_x\"");
  return [=, lens = lens_of(settings), width = settings.positive("w", 1e6),
          height = settings.positive("h", 1e6), cx = settings.number("cx"),
          cy = settings.number("cy")](Shape photo) {
    const auto focal = [](int side, double angle) { return side / (2 * std::tan(angle / 2)); };
    Camera camera = lens;
    camera.width = static_cast<int>(width.value_or(photo.width));
    camera.height = static_cast<int>(height.value_or(photo.height));
    auto& parameters = camera.parameters;
    parameters[0] = fx ? *fx : focal(camera.width, angle_x.value_or(0));
    parameters[1] = fy.value_or(angle_y ? focal(camera.height, *angle_y) : parameters[0]);
    parameters[2] = cx.value_or(camera.width / 2.0);
    parameters[3] = cy.value_or(camera.height / 2.0);
    return camera;
  };
}

ViewFiles files_of_frame(const FrameSettings& settings, const fs::path& folder) {
  ViewFiles files{path_of(settings.frame, "file_path", folder)};
  const fs::path as_png = files.photo.string() + ".png";
  if (std::error_code ignored; !fs::is_regular_file(files.photo, ignored) &&
                               (!files.photo.has_extension() || fs::exists(as_png, ignored))) {
    files.photo = as_png;
  }
  files.mask = member(settings.frame, "mask_path").is_null()
                   ? files.photo
                   : path_of(settings.frame, "mask_path", folder);
  files.camera = camera_of_frame(settings);
  return files;
}

/// Names the views from the deepest folder that holds all photos, so no name leaves a folder.
void name_views(SceneFiles& scene) {
  std::vector<std::string> paths;
  paths.reserve(scene.views.size());
  for (const ViewFiles& files : scene.views) {
    paths.push_back(fs::absolute(files.photo).lexically_normal().relative_path());
  }
  const auto [first, last] = std::ranges::minmax_element(paths);
  const std::string shared(first->begin(), std::ranges::mismatch(*first, *last).in1);
  std::set<std::string> names;
  for (std::size_t view = 0; view < paths.size(); ++view) {
    const std::string& name = scene.model.views[view].name =
        paths[view].substr(shared.rfind('/') + 1);
    if (!names.insert(name).second) throw InputError(fmt::format("two frames show {:?}", name));
  }
}

void read_seed_points(const fs::path& path, const Eigen::Affine3d& world_from_file,
                      SceneFiles& scene) {
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    return scene.warnings.push_back(path.string() + " is missing; going on without its points");
  }
  const std::string content = read_file(scene.inputs.emplace_back(path));
  const Stream stream;
  const PointFile file =
      with_context(path.string(), [&] { return decode_points(stream, content); });
  for (int i = 0; i < file.data.points.width(); ++i) {
    scene.model.points.push_back(
        {.id = std::uint64_t(i) + 1,
         .position = world_from_file * (file.origin + file.data.points.view()[i].cast<double>()),
         .color = file.data.colors.empty() ? Color{} : file.data.colors.view()[i]});
  }
}

void read_document(const Node& file, const fs::path& folder, SceneFiles& scene) {
  refuse_deep_nesting(file, 0);
  const Node& frames = member(file, "frames");
  if (!frames.is_array() || frames.empty() || frames.size() > kMaxViews) {
    throw InputError(fmt::format("\"frames\" must list 1 to {} frames", kMaxViews));
  }
  Eigen::Affine3d world_from_file = Eigen::Affine3d::Identity();
  if (!member(file, "applied_transform").is_null()) {
    world_from_file = matrix_of(file, "applied_transform").inverse();
  }
  for (const Node& frame : frames) {
    View& view = scene.model.views.emplace_back();
    view.id = scene.model.view_count();
    with_context(fmt::format("frame {}", view.id), [&] {
      const Eigen::Affine3d pose =
          world_from_file * matrix_of(frame, "transform_matrix") * Eigen::Scaling(1.0, -1.0, -1.0);
      view.camera_from_world = rigid_part(pose).inverse();
      scene.views.push_back(files_of_frame({file, frame}, folder));
    });
  }
  name_views(scene);
  if (!member(file, "ply_file_path").is_null()) {
    read_seed_points(path_of(file, "ply_file_path", folder), world_from_file, scene);
  }
}

}  // namespace

Rigid3d rigid_part(const Eigen::Affine3d& matrix) {
  const double scale = std::cbrt(matrix.linear().determinant());
  const Mat3d rotation = matrix.linear() / scale;
  if (!(scale > 0) || !rotation.allFinite() || !matrix.translation().allFinite() ||
      !rotation.isUnitary(2e-3)) {
    throw InputError("the pose is not a rotation and a translation: it mirrors or shears");
  }
  return {Rotation(rotation).normalized(), matrix.translation()};
}

std::optional<fs::path> find_transforms(const fs::path& path) {
  for (const fs::path& file : {path, path / "transforms.json", path / "transforms_train.json"}) {
    if (std::error_code ignored; fs::is_regular_file(file, ignored)) return file;
  }
  return std::nullopt;
}

SceneFiles read_transforms(const fs::path& path) {
  const std::string text = read_file(path);
  SceneFiles scene{.origin = path, .inputs = {path}};
  with_context(path.string(), [&] {
    try {
      read_document(Node::parse(text, nullptr, true, true), path.parent_path(), scene);
    } catch (const Node::exception& error) {
      const std::string_view message = error.what();
      throw InputError(fmt::format("it is not JSON: {}", message.substr(message.find("] ") + 2)));
    }
  });
  return scene;
}

}  // namespace epiloom::io
