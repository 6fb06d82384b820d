#include "photo_file.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

class WriteMasks final : public Stage {
 public:
  struct Options {
    fs::path path;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path, "The workspace that gets masks/.", Affects::plan_only}};
    }
  };

  explicit WriteMasks(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.inputs = {Port::of<Scene>("scene")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& scene = port<Scene>(inputs, "scene");
    // Masks that an earlier run left here would go on hiding pixels, so they are cleared.
    const fs::path marker = options_.path / "masks/.epiloom-masks";
    if (scene.masks.empty() && !fs::exists(marker)) return {};
    planner.add_file({.phase = "marker"}, marker, [](Task&, OutputFile&) {});
    for (int view = 0; view < scene.model->view_count(); ++view) {
      const std::string& name = scene.model->views[view].name;
      const Shape shape{scene.model->camera_of(view).width, scene.model->camera_of(view).height};
      const Pending<ViewMask> mask = scene.mask_of(view);
      Work work{.phase = "masks", .name = name, .key = Key().add(shape.width).add(shape.height)};
      if (mask) work.needs = {mask};
      planner.add_file(work, options_.path / "masks" / (name + ".png"),
                       [mask, shape](Task& task, OutputFile& file) {
                         const ViewMask pixels =
                             mask ? task.get(mask) : ViewMask(task.stream(), shape);
                         if (!mask) std::fill_n(pixels.writable().data, shape.count(), 255);
                         file.write(encode_png(pixels.buffer()));
                       });
    }
    return {};
  }

 private:
  Options options_;
};

}  // namespace

void register_write_masks(Registrar& registrar) {
  registrar.add<WriteMasks>("write_masks", RunsOn::cpu,
                            "Writes a mask for each view, if the scene has masks.");
}

}  // namespace epiloom::io
