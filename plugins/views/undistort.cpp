#include <fmt/format.h>

#include "epiloom/collections.hpp"
#include "epiloom/error.hpp"
#include "epiloom/launch.hpp"
#include "epiloom/plugin.hpp"
#include "pinhole_camera.hpp"
#include "resample.hpp"
#include "sources.hpp"

namespace epiloom::views {
namespace {

bool shows_the_same(const Camera& original, const Camera& pinhole) {
  return !original.lens().distorts() && original.width == pinhole.width &&
         original.height == pinhole.height;
}

Photo resample(const Stream& stream, const Photo& photo, const Camera& from, const Camera& to) {
  const Lens<double> lens = from.lens();
  const Pinhole<double> pinhole = to.pinhole();
  const auto samples_per_side =
      static_cast<int>(std::ceil(lens.pinhole.fx_px / pinhole.fx_px - 0.01));
  Photo result(stream, {to.width, to.height});
  launch(stream, result.shape(),
         Resample{photo.view(), lens.cast<float>(), result.writable(), pinhole.cast<float>(),
                  samples_per_side});
  return result;
}

void move_keypoints(View& view, const Camera& from, const Camera& to) {
  const Lens<double> lens = from.lens();
  const Pinhole<double> pinhole = to.pinhole();
  for (Keypoint& keypoint : view.keypoints) {
    const std::optional<Vec3d> ray = unproject(lens, keypoint.pixel);
    keypoint.pixel = ray ? pinhole.project(*ray) : Vec2d(-1, -1);
  }
}

class Undistort final : public Stage {
 public:
  struct Options {
    std::optional<int> max_image_size;
    int num_sources = 12;
    double min_triangulation_angle = 1;
    std::optional<double> depth_min;
    std::optional<double> depth_max;

    static auto fields() {
      constexpr Affects kPlan = Affects::plan_only;
      return std::tuple{
          Field{"max_image_size", &Options::max_image_size, 16, 65500,
                "Shrink photos whose longer side has more pixels.", kPlan},
          Field{"num_sources", &Options::num_sources, 1, 512,
                "The most views that each view is matched against.", kPlan},
          Field{"min_triangulation_angle", &Options::min_triangulation_angle, 0, 90,
                "A source must see a quarter of the shared points at this angle, in degrees.",
                kPlan},
          Field{"depth_min", &Options::depth_min, 1e-9, 1e12,
                "The near end of the first search, instead of the one from the sparse points.",
                kPlan},
          Field{"depth_max", &Options::depth_max, 1e-9, 1e12,
                "The far end of the first search, instead of the one from the sparse points.",
                kPlan}};
    }
  };

  explicit Undistort(const Options& options) : options_(options) {
    if (options.depth_min && options.depth_max && *options.depth_min >= *options.depth_max) {
      throw InputError("depth_min must be less than depth_max");
    }
  }
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene")}, .outputs = {Port::of<Scene>("scene")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& input = port<Scene>(inputs, "scene");
    const auto model = std::make_shared<Model>(*input.model);
    straighten(planner.device(), *input.model, *model);
    choose_sources(planner.device(),
                   {options_.num_sources, radians(options_.min_triangulation_angle)}, *model);
    finish_views(planner, *model);

    Scene scene{model};
    for (int view = 0; view < model->view_count(); ++view) {
      const Camera& from = input.model->camera_of(view);
      const Camera& to = model->camera_of(view);
      const Pending<Photo> photo = input.photos[view];
      const bool unchanged = shows_the_same(from, to);
      const Work work{.phase = "undistort",
                      .name = model->views[view].name,
                      .needs = {photo},
                      .key = model->key_of(view),
                      .bytes = to.pixel_count() * sizeof(Color)};
      scene.photos.push_back(planner.add(work, [=](Task& task) {
        return unchanged ? task.get(photo) : resample(task.stream(), task.get(photo), from, to);
      }));
      scene.files.push_back(unchanged ? input.files[view] : fs::path());
    }
    return {{"scene", scene}};
  }

 private:
  void straighten(const Device& device, const Model& original, Model& model) const {
    std::vector<bool> used(model.cameras.size());
    for (const View& view : model.views) used[view.camera] = true;
    device.parallel_for(static_cast<int>(used.size()), [&](int camera) {
      if (used[camera])
        model.cameras[camera] = pinhole_camera(original.cameras[camera], options_.max_image_size);
    });
    device.parallel_for(model.view_count(), [&](int view) {
      if (shows_the_same(original.camera_of(view), model.camera_of(view))) return;
      move_keypoints(model.views[view], original.camera_of(view), model.camera_of(view));
    });
  }

  /// Applies the user's depth range, and reports the views that cannot be matched.
  void finish_views(Planner& planner, Model& model) const {
    int unmatched = 0;
    for (View& view : model.views) {
      DepthRange& range = view.depth_range;
      range = {options_.depth_min.value_or(range.near), options_.depth_max.value_or(range.far)};
      if (range.near >= range.far && options_.depth_min) range.far = 2 * range.near;
      if (range.near >= range.far) range.near = range.far / 2;
      if (!view.sources.empty()) continue;
      ++unmatched;
      if (model.points.empty()) continue;
      planner.warn(fmt::format("{} has no source view: {}", view.name,
                               view.overlapping.empty()
                                   ? "it shares no sparse point with another view"
                                   : "no other view reaches min_triangulation_angle"));
    }
    if (model.points.empty()) {
      planner.warn(
          "the model has no sparse points to choose source views by; run `colmap "
          "point_triangulator`");
    }
    planner.count("views_without_sources", unmatched);
  }

  Options options_;
};

}  // namespace
}  // namespace epiloom::views

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::views::Undistort>(
      "undistort", epiloom::RunsOn::cpu_and_cuda,
      "Turns photos into pinhole views, and chooses each view's sources and depth range.");
}
