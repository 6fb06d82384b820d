#include "model_folder.hpp"
#include "photo_file.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

class WriteScene final : public Stage {
 public:
  struct Options {
    fs::path path;
    ModelFormat format = ModelFormat::binary;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path,
                "The workspace that gets images/, sparse/ and stereo/*.cfg.", Affects::plan_only},
          Field{"format", &Options::format, {"binary", "text"}, "The form of the model."}};
    }
  };

  explicit WriteScene(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.inputs = {Port::of<Scene>("scene")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& scene = port<Scene>(inputs, "scene");
    const Model& model = *scene.model;
    const fs::path sparse = options_.path / "sparse";
    refuse_hidden_model(sparse, options_.format);
    for (const std::string_view part : kModelParts) {
      add_small_file(planner, model_file(sparse, part, options_.format),
                     encode_model_part(model, part, options_.format));
    }

    std::string stereo_config;
    std::string fusion_config;
    for (int view = 0; view < model.view_count(); ++view) {
      add_photo(planner, scene, view);
      if (model.views[view].sources.empty()) continue;
      stereo_config += model.views[view].name + "\n__auto__, 20\n";
      fusion_config += model.views[view].name + '\n';
    }
    add_small_file(planner, options_.path / "stereo/patch-match.cfg", std::move(stereo_config));
    add_small_file(planner, options_.path / "stereo/fusion.cfg", std::move(fusion_config));
    return {};
  }

 private:
  static void add_small_file(Planner& planner, const fs::path& path, std::string content) {
    const Work work{.phase = "model",
                    .name = path.filename(),
                    .key = Key().add(content),
                    .bytes = content.size()};
    planner.add_file(work, path,
                     [shared = std::make_shared<std::string>(std::move(content))](
                         Task&, OutputFile& file) { file.write(*shared); });
  }

  void add_photo(Planner& planner, const Scene& scene, int view) const {
    const std::string& name = scene.model->views[view].name;
    const fs::path target = options_.path / "images" / name;
    Work work{.phase = "images", .name = name};
    if (const fs::path original = scene.files[view]; !original.empty()) {
      work.key = planner.inspect(original);
      work.bytes = fs::file_size(original);
      planner.add_file(work, target,
                       [original](Task&, OutputFile& file) { file.write(read_file(original)); });
      return;
    }
    work.needs = {scene.photos[view]};
    work.bytes = scene.model->camera_of(view).pixel_count();
    planner.add_file(work, target,
                     [photo = scene.photos[view], name](Task& task, OutputFile& file) {
                       file.write(encode_photo(task.get(photo), name));
                     });
  }

  Options options_;
};

}  // namespace

void register_write_scene(Registrar& registrar) {
  registrar.add<WriteScene>("write_scene", RunsOn::cpu,
                            "Writes a model and its photos as a COLMAP workspace.");
}

}  // namespace epiloom::io
