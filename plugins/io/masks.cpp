#include "masks.hpp"

#include <fmt/format.h>

#include <set>

#include "checked_photo.hpp"
#include "codecs.hpp"
#include "name_index.hpp"

namespace epiloom::io {
namespace {

/// COLMAP's first.
std::array<std::string, 5> mask_names(const std::string& view) {
  const std::string stem = fs::path(view).replace_extension();
  return {view + ".png", view + ".mask.png", stem + ".mask.png", stem + ".png", view};
}

bool has_alpha(const fs::path& photo) {
  if (!is_png(InputFile(photo).read(8))) return false;
  return peek_png(read_file(photo)).value_or(PngHeader()).channels % 2 == 0;
}

std::string mask_size_problem(const CheckedPhoto& mask, const Camera& camera) {
  const Shape shape = mask.info.shape;
  if (shape == Shape{camera.width, camera.height}) return "";
  const double scale = double(shape.width) / camera.width;
  const double skew = double(shape.width) * camera.height - double(shape.height) * camera.width;
  const bool has_aspect =
      std::abs(skew) < std::max({shape.width, shape.height, camera.width, camera.height});
  // Undistortion changes a size by a few percent, and often keeps the aspect.
  if (has_aspect && (scale < 0.9 || scale > 1.1)) return "";
  return fmt::format(
      "{}: it is {}x{}, but its photo is {}x{}; if it was drawn before the photo was undistorted, "
      "give the original photos and model",
      mask.path.string(), shape.width, shape.height, camera.width, camera.height);
}

/// Takes the nearest of the `from` pixels, for which `keeps(x, y)` decides.
template <class Keeps>
ViewMask sample_mask(const Stream& stream, Shape from, Shape to, const Keeps& keeps) {
  const auto nearest = [](std::int64_t at, std::int64_t from_side, std::int64_t to_side) {
    return static_cast<int>((2 * at + 1) * from_side / (2 * to_side));
  };
  std::vector<int> columns(to.width);
  for (int x = 0; x < to.width; ++x) columns[x] = nearest(x, from.width, to.width);
  ViewMask mask(stream, to);
  for (int y = 0; y < to.height; ++y) {
    const int row = nearest(y, from.height, to.height);
    std::ranges::transform(columns, &mask.writable()(0, y),
                           [&](int column) { return keeps(column, row) ? 255 : 0; });
  }
  return mask;
}

ViewMask decode_mask(const Stream& stream, std::string_view content, Shape shape, bool is_alpha) {
  if (const DeepPhoto deep = is_alpha ? DeepPhoto() : decode_deep_photo(stream, content);
      !deep.samples.empty() && deep.channels == 1) {  // Labels, which 8 bits would round to 0.
    return sample_mask(stream, deep.samples.shape(), shape,
                       [&](int x, int y) { return deep.samples.view()(x, y) != 0; });
  }
  const Photo photo = decode_photo(stream, content);
  const int least = is_alpha || content.starts_with("\xFF\xD8") ? 128 : 1;  // JPEG's black rings.
  return sample_mask(stream, photo.shape(), shape, [&](int x, int y) {
    const Color color = photo.view()(x, y);
    return (is_alpha ? color.padding : std::max({color.red, color.green, color.blue})) >= least;
  });
}

}  // namespace

void find_masks(const fs::path& folder, SceneFiles& scene) {
  if (!fs::is_directory(folder)) throw InputError(folder.string() + ": there is no such folder");
  std::set<fs::path> subfolders;
  for (const View& view : scene.model.views) subfolders.insert(fs::path(view.name).parent_path());
  NameIndex<fs::path> index;
  for (const fs::path& subfolder : subfolders) index_files(folder, subfolder, index);

  bool found_any = false;
  for (int view = 0; view < scene.model.view_count(); ++view) {
    ViewFiles& files = scene.views[view];
    for (const std::string& name : mask_names(scene.model.views[view].name)) {
      const std::optional<fs::path> mask = index.find(name);
      if (std::error_code ignored; !mask || fs::equivalent(*mask, files.photo, ignored)) continue;
      files.mask = *mask;
      found_any = true;
      break;
    }
  }
  if (found_any) return;
  const auto names = mask_names(scene.model.views.front().name);
  throw InputError(fmt::format(
      "{}: none of its files is the mask of an image, such as {}, {} or {}; rename them, or set "
      "the option use_masks to false",
      folder.string(), names[0], names[3], names[2]));
}

std::vector<Pending<ViewMask>> plan_masks(Planner& planner, const SceneFiles& scene) {
  const Model& model = scene.model;
  std::vector<CheckedPhoto> checked(model.views.size());
  planner.device().parallel_for(model.view_count(), [&](int view) {
    const ViewFiles& files = scene.views[view];
    if (files.mask.empty() || (files.mask == files.photo && !has_alpha(files.photo))) return;
    CheckedPhoto& mask = checked[view] = inspect_photo(planner, files.mask);
    if (mask.problem.empty()) mask.problem = mask_size_problem(mask, model.camera_of(view));
  });

  std::vector<Pending<ViewMask>> masks(model.views.size());
  std::vector<std::string> problems;
  int count = 0;
  int scaled = 0;
  for (int view = 0; view < model.view_count(); ++view) {
    const CheckedPhoto& mask = checked[view];
    if (mask.path.empty()) continue;
    if (!mask.problem.empty()) problems.push_back(mask.problem);
    const Shape shape{model.camera_of(view).width, model.camera_of(view).height};
    const bool is_alpha = mask.path == scene.views[view].photo;
    ++count;
    scaled += mask.info.shape == shape ? 0 : 1;
    const Work work{.phase = "decode masks",
                    .name = model.views[view].name,
                    .key = Key(mask.content).add(shape.width).add(shape.height).add(is_alpha),
                    .bytes = shape.count()};
    masks[view] = planner.add(work, [path = mask.path, shape, is_alpha](Task& task) {
      return decode_mask(task.stream(), read_file(path), shape, is_alpha);
    });
  }
  refuse_unusable(problems, count, "masks");
  if (count == 0) return {};
  planner.count("masks", count);
  planner.note(fmt::format("{} of {} images have a mask", count, model.views.size()));
  if (scaled > 0) planner.warn(fmt::format("scaled {} masks to the size of their photos", scaled));
  return masks;
}

}  // namespace epiloom::io
