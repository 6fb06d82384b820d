#include <fmt/format.h>

#include "epiloom/collections.hpp"
#include "epiloom/error.hpp"
#include "epiloom/launch.hpp"
#include "epiloom/plugin.hpp"
#include "resample.hpp"
#include "sources.hpp"

namespace epiloom::views {
namespace {

/// Draws `face` from `original`, which is false for a mask that the photo does not have.
template <class Kernel, class Pixel>
Pending<Image<Pixel>> plan_resampling(Planner& planner, Work work, Pending<Image<Pixel>> original,
                                      const Face& face) {
  if (original) work.needs = {original};
  const Sight& sight = face.warp.sight;
  work.key.add(static_cast<int>(sight.lens.model)).add_each(sight.lens.parameters);
  work.key.add_each(sight.lowest).add_each(sight.highest);
  work.bytes = face.camera.pixel_count() * sizeof(Pixel);
  return planner.add(work, [original, face](Task& task) {
    Image<Pixel> image = original ? task.get(original) : Image<Pixel>();
    if (face.is_the_photo) return image;
    Image<Pixel> result(task.stream(), {face.camera.width, face.camera.height});
    launch(task.stream(), result.shape(), Kernel{image.view(), face.warp, result.writable()});
    return result;
  });
}

void report_splits(Planner& planner, const std::vector<Origin>& origins) {
  const auto faces = std::ranges::count_if(origins, [](auto& o) { return !o.face.name.empty(); });
  if (faces == 0) return;
  const auto photos =
      std::ranges::count_if(origins, [](auto& o) { return o.face.name == "front"; });
  planner.note(fmt::format("split {} very wide photos into {} pinhole views", photos, faces));
}

void report_sources(Planner& planner, const Model& model, const std::vector<Evidence>& evidence) {
  for (const auto& [kind, basis] : {std::pair{Evidence::projected_points, "the points in frame"},
                                    {Evidence::poses, "the camera geometry"}}) {
    const auto count = std::ranges::count(evidence, kind);
    if (count == 0) continue;
    planner.note(fmt::format(
        "{} of {} views share no sparse points; their sources and depth ranges, unless given, come "
        "from {}",
        count, model.view_count(), basis));
  }
  int unmatched = 0;
  for (const View& view : model.views) {
    if (!view.sources.empty() || view.source_count == 0) continue;
    ++unmatched;
    planner.warn(fmt::format("{} has no source view: {}", view.name,
                             view.overlapping.empty()
                                 ? "no view from another place overlaps it"
                                 : "no other view reaches min_triangulation_angle"));
  }
  planner.count("views_without_sources", unmatched);
}

class Undistort final : public Stage {
 public:
  struct Options {
    std::optional<int> max_image_size;
    double blank_pixels = 0;
    double min_scale = 0.2;
    double max_scale = 2;
    double roi_min_x = 0;
    double roi_min_y = 0;
    double roi_max_x = 1;
    double roi_max_y = 1;
    bool split_wide = true;
    int num_sources = 12;
    double min_triangulation_angle = 1;
    std::optional<double> depth_min;
    std::optional<double> depth_max;

    static auto fields() {
      constexpr Affects kPlan = Affects::plan_only;
      return std::tuple{
          Field{"max_image_size", &Options::max_image_size, 16, 65500,
                "Shrink photos whose longer side has more pixels.", kPlan},
          Field{"blank_pixels", &Options::blank_pixels, 0, 1,
                "From 0, which leaves no pixel blank, to 1, which keeps the whole photo.", kPlan},
          Field{"min_scale", &Options::min_scale, 1e-3, 1e3,
                "The least that a side becomes, as a factor, to meet blank_pixels.", kPlan},
          Field{"max_scale", &Options::max_scale, 1e-3, 1e3,
                "The most that a side becomes, as a factor, to meet blank_pixels.", kPlan},
          Field{"roi_min_x", &Options::roi_min_x, 0, 1,
                "The left of the region of interest, as a fraction of the width.", kPlan},
          Field{"roi_min_y", &Options::roi_min_y, 0, 1,
                "The top of the region of interest, as a fraction of the height.", kPlan},
          Field{"roi_max_x", &Options::roi_max_x, 0, 1,
                "The right of the region of interest, as a fraction of the width.", kPlan},
          Field{"roi_max_y", &Options::roi_max_y, 0, 1,
                "The bottom of the region of interest, as a fraction of the height.", kPlan},
          Field{"split_wide", &Options::split_wide,
                "Split a panorama, or a photo through a lens of over 150 degrees, into several "
                "views.",
                kPlan},
          Field{"num_sources", &Options::num_sources, 1, 512,
                "The most views that each view is matched against.", kPlan},
          Field{"min_triangulation_angle", &Options::min_triangulation_angle, 0, 90,
                "A source must see a quarter of the shared points at this angle, in degrees.",
                kPlan},
          Field{"depth_min", &Options::depth_min, 1e-9, 1e12,
                "The near end of the first search, instead of the one from the model.", kPlan},
          Field{"depth_max", &Options::depth_max, 1e-9, 1e12,
                "The far end of the first search, instead of the one from the model.", kPlan}};
    }
  };

  explicit Undistort(const Options& options)
      : framing_{options.max_image_size,
                 options.blank_pixels,
                 options.min_scale,
                 options.max_scale,
                 {options.roi_min_x, options.roi_min_y},
                 {options.roi_max_x, options.roi_max_y},
                 options.split_wide},
        rules_{options.num_sources, radians(options.min_triangulation_angle), options.depth_min,
               options.depth_max} {
    if (options.depth_min && options.depth_max && *options.depth_min >= *options.depth_max) {
      throw InputError("depth_min must be less than depth_max");
    }
    if (options.min_scale > options.max_scale) {
      throw InputError("min_scale must not be more than max_scale");
    }
    if (options.roi_min_x >= options.roi_max_x || options.roi_min_y >= options.roi_max_y) {
      throw InputError("roi_min_x and roi_min_y must be less than roi_max_x and roi_max_y");
    }
  }
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene")}, .outputs = {Port::of<Scene>("scene")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& input = port<Scene>(inputs, "scene");
    auto [model, origins] = pinhole_model(planner.device(), *input.model, framing_);
    report_splits(planner, origins);
    report_sources(planner, model, choose_sources(planner.device(), rules_, origins, model));

    Scene scene{.bounds = input.bounds};
    for (int view = 0; view < model.view_count(); ++view) {
      const int photo = origins[view].photo;
      const Face& face = origins[view].face;
      Work work{.phase = "undistort", .name = model.views[view].name, .key = model.key_of(view)};
      scene.photos.push_back(
          plan_resampling<ResamplePhoto>(planner, work, input.photos[photo], face));
      scene.files.push_back(face.is_the_photo ? input.files[photo] : fs::path());

      const Pending<ViewMask> mask = input.mask_of(photo);
      if (!mask && !face.warp.may_be_blank) continue;
      work.phase = "masks";
      scene.masks.resize(model.views.size());
      scene.masks[view] =
          face.is_the_photo ? mask : plan_resampling<ResampleMask>(planner, work, mask, face);
    }
    scene.model = std::make_shared<Model>(std::move(model));
    return {{"scene", scene}};
  }

 private:
  Framing framing_;
  SourceRules rules_;
};

}  // namespace
}  // namespace epiloom::views

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::views::Undistort>(
      "undistort", epiloom::RunsOn::cpu_and_cuda,
      "Turns photos into pinhole views, and chooses each view's sources and depth range.");
}
