#include <fmt/format.h>

#include <map>

#include "epiloom/error.hpp"
#include "field_reader.hpp"
#include "name_index.hpp"
#include "scene_files.hpp"
#include "view_lists.hpp"

namespace epiloom::io {
namespace {

/// Moves over line ends and comments to the next field; false if there is none.
bool find_field(FieldReader& file) { return !file.at_line_end() || file.next_record(); }

template <class T>
T next_number(FieldReader& file) {
  if (!find_field(file)) file.fail("the file is cut off");
  return file.number<T>();
}

template <int Side>
Eigen::Matrix<double, Side, Side> read_named_matrix(FieldReader& file, std::string_view name) {
  if (!find_field(file) || lower_case(file.word()) != name) {
    file.fail(fmt::format("expected the word \"{}\"", name));
  }
  Eigen::Matrix<double, Side, Side> matrix;
  for (int i = 0; i < Side * Side; ++i) matrix(i / Side, i % Side) = next_number<double>(file);
  return matrix;
}

/// `min max`, `min interval`, `min interval count`, `min interval count max`, or nothing.
DepthRange read_depth_line(FieldReader& file) {
  constexpr double kUsualCount = 192;
  std::vector<double> numbers;
  while (find_field(file)) numbers.push_back(file.number<double>());
  if (numbers.empty()) return {};
  if (numbers.size() < 2 || numbers.size() > 4) file.fail("the depth line has 2 to 4 numbers");
  const double near = numbers[0];
  double far = numbers.back();
  if (numbers.size() == 3) far = near + numbers[1] * (numbers[2] - 1);
  if (numbers.size() == 2 && numbers[1] <= near) far = near + numbers[1] * (kUsualCount - 1);
  if (!(far > near) || !std::isfinite(far)) file.fail("the depth range is empty");
  return near > 0 ? DepthRange{near, far} : DepthRange();
}

/// Returns the intrinsics.
Pinhole<double> read_cam_file(const fs::path& path, View& view) {
  FieldReader file(path);
  const Eigen::Affine3d pose(read_named_matrix<4>(file, "extrinsic"));
  if (std::abs(pose.linear().determinant() - 1) > 0.01) file.fail("it scales or mirrors the world");
  view.camera_from_world = with_context(file.place(), [&] { return rigid_part(pose); });
  const Mat3d matrix = read_named_matrix<3>(file, "intrinsic");
  const Pinhole<double> pinhole{matrix(0, 0), matrix(1, 1), matrix(0, 2), matrix(1, 2)};
  if (pinhole.fx_px <= 0 || pinhole.fy_px <= 0 || !matrix.isApprox(pinhole.matrix(), 1e-5)) {
    file.fail("the intrinsic matrix must be fx 0 cx, 0 fy cy, 0 0 1, with fx and fy positive");
  }
  view.depth_range = read_depth_line(file);
  return pinhole;
}

/// The files have no image size, and some data sets scale their intrinsics to their depth maps.
Camera camera_for_photo(const Pinhole<double>& pinhole, Shape photo, const fs::path& cam_file) {
  const double x = pinhole.cx_px / photo.width;
  const double y = pinhole.cy_px / photo.height;
  if (max(x, y) < 0.3 || min(x, y) > 0.8) {
    throw InputError(fmt::format(
        "{}: its principal point ({}, {}) is for another image size than {}x{}; scale the "
        "intrinsics to the image",
        cam_file.string(), pinhole.cx_px, pinhole.cy_px, photo.width, photo.height));
  }
  return Camera::from(0, pinhole, photo.width, photo.height);
}

/// The sources of each view that the file mentions, by their numbers.
std::map<std::uint32_t, std::vector<std::uint32_t>> read_pairs(const fs::path& path) {
  std::map<std::uint32_t, std::vector<std::uint32_t>> pairs;
  FieldReader file(path);
  const auto next_view = [&] {
    const auto number = next_number<std::uint32_t>(file);
    if (number > 99'999'999) file.fail("a view's number has at most 8 digits");
    pairs.try_emplace(number);
    if (pairs.size() > kMaxViews) file.fail(fmt::format("a scene has at most {} views", kMaxViews));
    return number;
  };
  for (auto views = next_number<std::uint32_t>(file); views > 0; --views) {
    const std::uint32_t view = next_view();
    std::vector<std::uint32_t>& sources = pairs[view];
    for (auto count = next_number<std::uint32_t>(file); count > 0; --count) {
      const std::uint32_t source = next_view();
      if (next_number<double>(file) > 0 && source != view && sources.size() < kMaxSources &&
          std::ranges::count(sources, source) == 0)
        sources.push_back(source);
    }
  }
  if (find_field(file)) file.fail("more views follow than the first line counts");
  return pairs;
}

}  // namespace

std::optional<fs::path> find_pair_file(const fs::path& folder) {
  for (const char* name : {"pair.txt", "cams/pair.txt"}) {
    if (std::error_code ignored; fs::exists(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

SceneFiles read_mvsnet(const fs::path& folder) {
  SceneFiles scene{.origin = folder / "cams",
                   .inputs = {find_pair_file(folder).value_or(folder / "pair.txt")}};
  const auto pairs = read_pairs(scene.inputs.front());
  std::map<std::uint32_t, int> index;
  for (const auto& entry : pairs) index.emplace(entry.first, static_cast<int>(index.size()));

  const fs::path images =
      folder / (fs::exists(folder / "blended_images") ? "blended_images" : "images");
  NameIndex<fs::path> photos;
  index_files(images, "", photos);
  for (const auto& [number, sources] : pairs) {
    const std::string stem = fmt::format("{:08}", number);
    std::optional<fs::path> found;
    for (const char* extension : {".jpg", ".png", ".jpeg", ".tif", ".tiff"}) {
      if (!found) found = photos.find(stem + extension);
    }
    const fs::path photo = found.value_or(images / (stem + ".jpg"));
    View& view = scene.model.views.emplace_back(View{.id = number + 1, .name = photo.filename()});
    for (const std::uint32_t source : sources) view.sources.push_back(index.at(source));
    const fs::path cam_file = scene.inputs.emplace_back(scene.origin / (stem + "_cam.txt"));
    scene.views.push_back(
        {.photo = photo, .camera = [pinhole = read_cam_file(cam_file, view), cam_file](Shape size) {
           return camera_for_photo(pinhole, size, cam_file);
         }});
  }
  return scene;
}

}  // namespace epiloom::io
