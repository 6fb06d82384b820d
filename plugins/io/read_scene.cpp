#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checked_photo.hpp"
#include "epiloom/error.hpp"
#include "masks.hpp"
#include "model_folder.hpp"
#include "stages.hpp"
#include "view_lists.hpp"

namespace epiloom::io {
namespace {

SceneFiles read_colmap_scene(Planner& planner, const fs::path& folder, const fs::path& images) {
  SceneFiles scene{.model = read_model(folder), .origin = folder};
  inspect_model(planner, folder);
  for (const View& view : scene.model.views) scene.views.push_back({images / view.name});
  return scene;
}

SceneFiles read_any_scene(Planner& planner, const fs::path& path) {
  if (!fs::exists(path)) throw InputError(path.string() + ": there is no such folder or file");
  if (const auto folder = find_sparse_folder(path)) {
    return read_colmap_scene(planner, *folder, path / "images");
  }
  if (find_pair_file(path)) return read_mvsnet(path);
  if (const auto file = find_transforms(path)) return read_transforms(*file);
  throw InputError(path.string() +
                   ": neither sparse/ nor sparse/0/ holds a COLMAP model (cameras, images and "
                   "points3D, all .bin or all .txt), and there is no pair.txt or transforms.json; "
                   "give the folder that holds images/ and one of these");
}

/// Declares a text file as an input, and names it in the failures of `parse`.
template <class Parse>
auto parse_input(Planner& planner, const fs::path& path, const Parse& parse) {
  const std::string text = read_file(path);
  planner.inspect(path);
  return with_context(path.string(), [&] { return parse(text); });
}

std::vector<bool> read_view_list(Planner& planner, const fs::path& path, const Model& model) {
  const ViewList list = parse_input(
      planner, path, [&](std::string_view text) { return parse_view_list(text, model); });
  if (!list.unknown.empty()) {
    planner.warn(fmt::format("{}: the model lacks {} of its images, such as {:?}", path.string(),
                             list.unknown.size(), list.unknown.front()));
  }
  return list.listed;
}

/// For the formats that need the photos to complete their cameras. Equal cameras become one.
void add_cameras(SceneFiles& scene, const std::vector<CheckedPhoto>& photos) {
  std::map<std::tuple<CameraModel, int, int, decltype(Camera::parameters)>, int> known;
  std::vector<Camera>& cameras = scene.model.cameras;
  for (std::size_t view = 0; view < photos.size(); ++view) {
    if (!scene.views[view].camera || !photos[view].problem.empty()) continue;
    Camera camera = scene.views[view].camera(photos[view].info.shape);
    camera.id = cameras.size() + 1;
    const auto [entry, is_new] =
        known.try_emplace({camera.model, camera.width, camera.height, camera.parameters},
                          static_cast<int>(cameras.size()));
    if (is_new) cameras.push_back(camera);
    scene.model.views[view].camera = entry->second;
  }
}

std::string size_problem(const CheckedPhoto& photo, const Camera& camera) {
  const Shape shape = photo.info.shape;
  if (shape == Shape{camera.width, camera.height}) return "";
  const bool fits_turned = shape == Shape{camera.height, camera.width};
  return fmt::format("{}: it is {}x{}, but camera {} is {}x{}; {}", photo.path.string(),
                     shape.width, shape.height, camera.id, camera.width, camera.height,
                     fits_turned ? "only the turned size fits, and pixels are used as stored, "
                                   "whatever an EXIF rotation tag says"
                                 : "was it resized or undistorted after the model was made?");
}

Pending<Photo> plan_photo(Planner& planner, const Model& model, int view,
                          const CheckedPhoto& photo) {
  const Work work{.phase = "decode",
                  .name = model.views[view].name,
                  .key = model.key_of(view).add(photo.content),
                  .bytes = photo.info.shape.count() * sizeof(Color)};
  return planner.add(work, [photo](Task& task) {
    if (!photo.problem.empty()) throw InputError(photo.problem);
    Photo decoded = decode_photo(task.stream(), read_file(photo.path));
    if (decoded.shape() != photo.info.shape) throw InputError("the image changed during the run");
    return decoded;
  });
}

class ReadScene final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool allow_missing_files = false;
    std::string image_path;
    std::string model_path;
    std::string image_list_path;
    std::string stereo_config_path;
    std::string fusion_config_path;
    std::string mask_path;
    bool use_masks = true;
    std::string bbox_path;
    std::string bounding_box;

    static auto fields() {
      using O = Options;
      constexpr Affects kPlan = Affects::plan_only;
      return std::tuple{
          Field{"path", &O::path,
                "A COLMAP workspace, an MVSNet folder, or a transforms.json or its folder.", kPlan},
          Field{"allow_missing_files", &O::allow_missing_files,
                "Leave out the views whose image is missing or unreadable.", kPlan},
          Field{"image_path", &O::image_path, "The photos' folder, instead of images/.", kPlan},
          Field{"model_path", &O::model_path, "A COLMAP model's folder, instead of sparse/.",
                kPlan},
          Field{"image_list_path", &O::image_list_path,
                "A file that names the images to keep, one on each line.", kPlan},
          Field{"stereo_config_path", &O::stereo_config_path,
                "A patch-match.cfg: the views that get a depth map, and their sources.", kPlan},
          Field{"fusion_config_path", &O::fusion_config_path,
                "A fusion.cfg: the views whose depth maps are fused.", kPlan},
          Field{"mask_path", &O::mask_path, "The masks' folder, instead of masks/.", kPlan},
          Field{"use_masks", &O::use_masks, "Leave out the pixels where a mask is black.", kPlan},
          Field{"bbox_path", &O::bbox_path, "A file with the six numbers of bounding_box.", kPlan},
          Field{"bounding_box", &O::bounding_box,
                "Keep only the surfaces inside it: the lowest x y z, then the highest.", kPlan}};
    }
  };

  explicit ReadScene(Options options) : options_(std::move(options)) {
    if (options_.bounding_box.empty()) return;
    if (!options_.bbox_path.empty()) throw InputError("set bounding_box or bbox_path, not both");
    typed_box_ = with_context("bounding_box", [&] { return parse_box(options_.bounding_box); });
  }
  static Interface interface() { return {.outputs = {Port::of<Scene>("scene")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    Scene scene;
    scene.bounds = options_.bbox_path.empty() ? typed_box_
                                              : parse_input(planner, options_.bbox_path, parse_box);
    SceneFiles files = load(planner);
    const std::vector<CheckedPhoto> photos =
        keep_usable_views(planner, files, apply_lists(planner, files.model));
    if (options_.use_masks) scene.masks = plan_masks(planner, files);

    scene.model = std::make_shared<Model>(std::move(files.model));
    planner.count("views", scene.model->view_count());
    for (int view = 0; view < scene.model->view_count(); ++view) {
      const CheckedPhoto& photo = photos[view];
      scene.photos.push_back(plan_photo(planner, *scene.model, view, photo));
      scene.files.push_back(photo.info.has_turning_tag ? fs::path() : photo.path);
    }
    return {{"scene", scene}};
  }

 private:
  enum class Need : std::uint8_t { unwanted, optional, required };

  SceneFiles load(Planner& planner) const {
    fs::path model = options_.model_path;
    if (!model.empty() && !find_model(model) && find_model(model / "0")) model /= "0";
    SceneFiles scene = model.empty() ? read_any_scene(planner, options_.path)
                                     : read_colmap_scene(planner, model, options_.path / "images");
    if (scene.views.empty()) throw InputError(scene.origin.string() + ": the model has no images");
    for (const fs::path& input : scene.inputs) planner.inspect(input);
    for (const std::string& warning : scene.warnings) planner.warn(warning);
    planner.note(fmt::format("model in {}: {} views, {} points", scene.origin.string(),
                             scene.views.size(), scene.model.points.size()));

    bool names_masks = false;
    for (int view = 0; view < scene.model.view_count(); ++view) {
      ViewFiles& files = scene.views[view];
      const bool masks_itself = files.mask == files.photo;
      names_masks = names_masks || (!masks_itself && !files.mask.empty());
      if (options_.image_path.empty()) continue;
      files.photo = fs::path(options_.image_path) / scene.model.views[view].name;
      if (masks_itself) files.mask = files.photo;
    }
    if (!options_.use_masks) return scene;
    const fs::path usual =
        (fs::is_regular_file(options_.path) ? options_.path.parent_path() : options_.path) /
        "masks";
    if (!options_.mask_path.empty()) {
      find_masks(options_.mask_path, scene);
    } else if (!names_masks && fs::is_directory(usual)) {
      find_masks(usual, scene);
    }
    return scene;
  }

  /// Reads the image list and the `.cfg` files, and returns how much each view's photo is needed.
  std::vector<Need> apply_lists(Planner& planner, Model& model) const {
    const std::vector<bool> all(model.views.size(), true);
    const auto read_list = [&](const std::string& path) {
      return path.empty() ? all : read_view_list(planner, path, model);
    };
    const std::vector<bool> kept = read_list(options_.image_list_path);
    const std::vector<bool> fused = read_list(options_.fusion_config_path);
    const std::vector<bool> named =
        options_.stereo_config_path.empty()
            ? fused
            : parse_input(planner, options_.stereo_config_path,
                          [&](std::string_view text) { return apply_stereo_config(text, model); });
    std::vector<Need> needs;
    for (int view = 0; view < model.view_count(); ++view) {
      needs.push_back(!kept[view] ? Need::unwanted : named[view] ? Need::required : Need::optional);
      if (fused[view]) continue;
      model.views[view].source_count = 0;
      model.views[view].sources.clear();
    }
    return needs;
  }

  /// Checks the photos, and returns those of the views that are left.
  std::vector<CheckedPhoto> keep_usable_views(Planner& planner, SceneFiles& scene,
                                              const std::vector<Need>& needs) const {
    Model& model = scene.model;
    std::vector<CheckedPhoto> photos(model.views.size(), {.problem = "it is not listed"});
    planner.device().parallel_for(model.view_count(), [&](int view) {
      if (needs[view] != Need::unwanted)
        photos[view] = inspect_photo(planner, scene.views[view].photo);
    });
    add_cameras(scene, photos);
    report_unusable(planner, model, needs, photos);

    // Fusion's views keep their indices, as its visibility file belongs to the model on disk.
    const bool only_fuses =
        !options_.fusion_config_path.empty() && options_.stereo_config_path.empty();
    std::vector<int> kept;
    std::vector<CheckedPhoto> kept_photos;
    std::vector<ViewFiles> kept_files;
    for (int view = 0; view < model.view_count(); ++view) {
      if (!photos[view].problem.empty()) {
        if (!only_fuses || needs[view] == Need::unwanted) continue;
        model.views[view].source_count = 0;
        scene.views[view].mask.clear();
      }
      kept.push_back(view);
      kept_photos.push_back(std::move(photos[view]));
      kept_files.push_back(std::move(scene.views[view]));
    }
    model.keep_views(kept);
    scene.views = std::move(kept_files);
    return kept_photos;
  }

  /// Adds the problems of size to `photos`, and refuses those that the run cannot do without.
  void report_unusable(Planner& planner, const Model& model, const std::vector<Need>& needs,
                       std::vector<CheckedPhoto>& photos) const {
    std::vector<std::string> problems;
    bool has_misfit = false;
    for (int view = 0; view < model.view_count(); ++view) {
      std::string& problem = photos[view].problem;
      const bool is_readable = problem.empty();
      if (is_readable) problem = size_problem(photos[view], model.camera_of(view));
      if (problem.empty() || needs[view] != Need::required) continue;
      problems.push_back(problem);
      has_misfit = has_misfit || is_readable;
    }
    const auto required = std::ranges::count(needs, Need::required);
    if (required == 0) throw InputError("the image list and the .cfg file share no image");
    const bool skipping_helps = !has_misfit && std::ssize(problems) < required;
    if (!problems.empty() && !(skipping_helps && options_.allow_missing_files)) {
      throw InputError(fmt::format(
          "{} of {} images cannot be used:\n  {}{}", problems.size(), required,
          fmt::join(problems, "\n  "),
          skipping_helps ? "\nset the option allow_missing_files to go on without them" : ""));
    }
    for (const std::string& problem : problems) planner.warn("left out " + problem);
  }

  Options options_;
  std::optional<Box> typed_box_;
};

}  // namespace

void register_read_scene(Registrar& registrar) {
  registrar.add<ReadScene>("read_scene", RunsOn::cpu,
                           "Reads photos with poses, in COLMAP's, MVSNet's or Nerfstudio's form.");
}

}  // namespace epiloom::io
