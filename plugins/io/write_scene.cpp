#include <fmt/format.h>

#include <chrono>

#include "codecs.hpp"
#include "model_folder.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

enum class CopyPolicy : std::uint8_t { copy, soft_link, hard_link };

class WriteScene final : public Stage {
 public:
  struct Options {
    fs::path path;
    ModelFormat format = ModelFormat::binary;
    CopyPolicy copy_policy = CopyPolicy::copy;
    int jpeg_quality = kJpegQuality;
    int num_sources = 20;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path,
                "The workspace that gets images/, sparse/ and stereo/*.cfg.", Affects::plan_only},
          Field{"format", &Options::format, {"binary", "text"}, "The form of the model."},
          Field{"copy_policy",
                &Options::copy_policy,
                {"copy", "soft_link", "hard_link"},
                "How a photo that nothing changed gets into images/."},
          Field{"jpeg_quality", &Options::jpeg_quality, 1, 100,
                "Of the JPEG files that it encodes."},
          Field{"num_sources", &Options::num_sources, 1, 512,
                "How many sources patch-match.cfg asks for.", Affects::plan_only}};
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
      add_known_file(planner, model_file(sparse, part, options_.format),
                     encode_model_part(model, part, options_.format));
    }

    std::string stereo_config;
    std::string fusion_config;
    for (int view = 0; view < model.view_count(); ++view) {
      add_photo(planner, scene, view);
      if (model.views[view].sources.empty()) continue;
      stereo_config +=
          fmt::format("{}\n__auto__, {}\n", model.views[view].name, options_.num_sources);
      fusion_config += model.views[view].name + '\n';
    }
    add_known_file(planner, options_.path / "stereo/patch-match.cfg", std::move(stereo_config));
    add_fusion_config(planner, scene, std::move(fusion_config));
    return {};
  }

 private:
  /// With the folders for the maps, which COLMAP's stereo does not make.
  void add_fusion_config(Planner& planner, const Scene& scene, std::string content) const {
    const fs::path stereo = options_.path / "stereo";
    const Work work{.phase = "model", .name = "fusion.cfg", .key = Key().add(content)};
    planner.add_file(
        work, stereo / work.name,
        [stereo, model = scene.model, content = std::move(content)](Task&, OutputFile& file) {
          file.write(content);
          for (const char* folder : {"depth_maps", "normal_maps", "consistency_graphs"}) {
            for (const View& view : model->views) {
              fs::create_directories((stereo / folder / view.name).parent_path());
            }
          }
        });
  }

  /// False if the photo is to be copied. A link replaces nothing.
  bool add_link(Planner& planner, Work work, const fs::path& original, const fs::path& link) const {
    if (options_.copy_policy == CopyPolicy::copy) return false;
    if (std::error_code absent; fs::exists(fs::symlink_status(link))) {
      return fs::equivalent(original, link, absent);
    }
    // The journal knows nothing of links, so one that is missing is always made.
    work.key.add(std::chrono::system_clock::now().time_since_epoch().count());
    planner.add_measurement(work, [=, policy = options_.copy_policy](Task&) {
      fs::create_directories(link.parent_path());
      policy == CopyPolicy::soft_link ? fs::create_symlink(fs::canonical(original), link)
                                      : fs::create_hard_link(fs::canonical(original), link);
    });
    return true;
  }

  void add_photo(Planner& planner, const Scene& scene, int view) const {
    const std::string& name = scene.model->views[view].name;
    const fs::path target = options_.path / "images" / name;
    Work work{.phase = "images", .name = name};
    if (const fs::path original = scene.files[view]; !original.empty()) {
      work.key = planner.inspect(original);
      if (add_link(planner, work, original, target)) return;
      work.bytes = fs::file_size(original);
      planner.add_file(work, target,
                       [original](Task&, OutputFile& file) { file.write(read_file(original)); });
      return;
    }
    work.needs = {scene.photos[view]};
    work.bytes = scene.model->camera_of(view).pixel_count();
    planner.add_file(work, target,
                     [this, photo = scene.photos[view], name](Task& task, OutputFile& file) {
                       file.write(encode_photo(task.get(photo), name, options_.jpeg_quality));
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
