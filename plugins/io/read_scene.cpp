#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checked_photo.hpp"
#include "epiloom/error.hpp"
#include "model_folder.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

fs::path find_model_folder(const fs::path& workspace) {
  if (!fs::is_directory(workspace))
    throw InputError(workspace.string() + ": there is no such folder");
  if (const std::optional<fs::path> folder = find_sparse_folder(workspace)) return *folder;
  throw InputError(
      workspace.string() +
      ": neither sparse/ nor sparse/0/ holds a COLMAP model (cameras, images and "
      "points3D, all .bin or all .txt); give the folder that holds images/ and sparse/");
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

class ReadScene final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool allow_missing_files = false;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path, "A folder with images/, and sparse/ or sparse/0/.",
                Affects::plan_only},
          Field{"allow_missing_files", &Options::allow_missing_files,
                "Leave out the views whose image is missing or unreadable.", Affects::plan_only}};
    }
  };

  explicit ReadScene(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.outputs = {Port::of<Scene>("scene")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const auto model = std::make_shared<Model>(load_model(planner));
    const std::vector<CheckedPhoto> photos = keep_usable_views(planner, *model);
    planner.count("views", model->view_count());

    Scene scene{model};
    for (int view = 0; view < model->view_count(); ++view) {
      const CheckedPhoto& photo = photos[view];
      const Work work{.phase = "decode",
                      .name = model->views[view].name,
                      .key = model->key_of(view).add(photo.content),
                      .bytes = photo.info.shape.count() * sizeof(Color)};
      scene.photos.push_back(planner.add(work, [photo](Task& task) {
        Photo decoded = decode_photo(task.stream(), read_file(photo.path));
        if (decoded.shape() != photo.info.shape)
          throw InputError("the image changed during the run");
        return decoded;
      }));
      scene.files.push_back(photo.info.has_turning_tag ? fs::path() : photo.path);
    }
    return {{"scene", scene}};
  }

 private:
  Model load_model(Planner& planner) const {
    const fs::path folder = find_model_folder(options_.path);
    Model model = read_model(folder);
    inspect_model(planner, folder);
    if (model.views.empty()) throw InputError(folder.string() + ": the model has no images");
    planner.note(fmt::format("model in {}: {} views, {} points", folder.string(),
                             model.views.size(), model.points.size()));
    return model;
  }

  /// Checks every image, and returns those of the views that are left.
  std::vector<CheckedPhoto> keep_usable_views(Planner& planner, Model& model) const {
    std::vector<CheckedPhoto> photos(model.views.size());
    planner.device().parallel_for(model.view_count(), [&](int view) {
      photos[view] = inspect_photo(planner, options_.path / "images" / model.views[view].name);
    });

    std::vector<int> kept;
    std::vector<std::string> unreadable;
    std::vector<std::string> misfits;
    for (int view = 0; view < model.view_count(); ++view) {
      if (!photos[view].problem.empty()) {
        unreadable.push_back(photos[view].problem);
      } else if (std::string problem = size_problem(photos[view], model.camera_of(view));
                 !problem.empty()) {
        misfits.push_back(std::move(problem));
      } else {
        kept.push_back(view);
      }
    }
    const bool may_skip = options_.allow_missing_files && !kept.empty();
    if (!misfits.empty() || (!unreadable.empty() && !may_skip)) {
      const bool skipping_helps = misfits.empty() && !kept.empty();
      misfits.insert(misfits.begin(), unreadable.begin(), unreadable.end());
      throw InputError(fmt::format(
          "{} of {} images cannot be used:\n  {}{}", misfits.size(), photos.size(),
          fmt::join(misfits, "\n  "),
          skipping_helps ? "\nset the option allow_missing_files to go on without them" : ""));
    }
    for (const std::string& problem : unreadable) planner.warn("left out " + problem);
    model.keep_views(kept);
    std::erase_if(photos, [](const CheckedPhoto& photo) { return !photo.problem.empty(); });
    return photos;
  }

  Options options_;
};

}  // namespace

void register_read_scene(Registrar& registrar) {
  registrar.add<ReadScene>("read_scene", RunsOn::cpu,
                           "Reads a COLMAP workspace: a model and its photos.");
}

}  // namespace epiloom::io
