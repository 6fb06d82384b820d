#include "epiloom/stereo_collections.hpp"
#include "scenes/stereo.hpp"
#include "stages.hpp"

namespace epiloom::synthetic {
namespace {

struct PairWithTruth {
  StereoPair pair;
  DisparityMap truth;

  auto parts() { return std::tie(pair, truth); }
};

class SyntheticStereo final : public Stage {
 public:
  struct Options {
    int width = 640;
    int height = 480;
    int seed = 1;
    double noise = 8;

    static auto fields() {
      return std::tuple{
          Field{"width", &Options::width, 128, 20000, "Of an image, in pixels."},
          Field{"height", &Options::height, 16, 20000, "Of an image, in pixels."},
          Field{"seed", &Options::seed, 0, 2e9, "Chooses the textures and the noise."},
          Field{"noise", &Options::noise, 0, 255, "The most grey levels that it adds or takes."}};
    }
  };

  explicit SyntheticStereo(const Options& options)
      : scene_{.shape = {options.width, options.height},
               .seed = static_cast<std::uint32_t>(options.seed),
               .background_px = 16,
               .foreground_px = 44,
               .slant_px = 8,
               .noise = options.noise} {}
  static Interface interface() {
    return {.outputs = {Port::of<StereoPairs>("pairs"), Port::of<DisparityMaps>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const auto made = planner.add(
        {.phase = "render", .bytes = scene_.shape.count() * (2 + sizeof(float))}, [this](Task&) {
          const SyntheticPair rendered = make_stereo_pair(scene_);
          return PairWithTruth{rendered.pair, {rendered.truth}};
        });
    const auto pair = planner.add({.phase = "pair", .needs = {made}},
                                  [made](Task& task) { return task.get(made).pair; });
    const auto truth = planner.add({.phase = "truth", .needs = {made}},
                                   [made](Task& task) { return task.get(made).truth; });
    planner.count("pairs", 1);
    return {{"pairs", StereoPairs{{{.shape = scene_.shape, .pair = pair}}}},
            {"truth", DisparityMaps{{truth}}}};
  }

 private:
  StereoScene scene_;
};

}  // namespace

void register_pair(Registrar& registrar) {
  registrar.add<SyntheticStereo>(
      "synthetic_stereo", RunsOn::cpu,
      "Renders a grey pair of two slanted surfaces, with exact disparities below 64.");
}

}  // namespace epiloom::synthetic
