#include "scenes/bundle.hpp"

#include "epiloom/bundle_collection.hpp"
#include "stages.hpp"

namespace epiloom::synthetic {
namespace {

/// As in a BAL file, which is what a bundle without a model is written as.
void move_principal_points_to_zero(BundleScene& scene) {
  BundleProblem& problem = scene.problem;
  for (Observation& seen : problem.observations) {
    const auto& radial = scene.truth.cameras[seen.image].parameters;
    seen.x_px -= static_cast<float>(radial[1]);
    seen.y_px -= static_cast<float>(radial[2]);
  }
  for (BundleState* state : {&problem.start, &scene.truth}) {
    for (Camera& camera : state->cameras) camera.parameters[1] = camera.parameters[2] = 0;
  }
  problem.freedom.cameras.assign(problem.images.size(), {.principal_point = false});
}

class SyntheticBundle final : public Stage {
 public:
  struct Options {
    int images = 40;
    int points = 10'000;
    int seed = 1;
    double noise = 0.5;

    static auto fields() {
      return std::tuple{
          Field{"images", &Options::images, 2, 1e5, "How many, each with a camera of its own."},
          Field{"points", &Options::points, 1, 1e7, "How many; up to six images see each."},
          Field{"seed", &Options::seed, 0, 2e9, "Chooses the poses, the points and the noise."},
          Field{"noise", &Options::noise, 0, 100, "The standard deviation, in pixels."}};
    }
  };

  explicit SyntheticBundle(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.outputs = {Port::of<Bundle>("bundle"), Port::of<Bundle>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const auto [images, points, seed, noise] = options_;
    BundleScene scene = make_bundle({.seed = seed,
                                     .captures = images,
                                     .points = points,
                                     .cameras = images,
                                     .track_length = min(images, 6),
                                     .noise_px = noise});
    move_principal_points_to_zero(scene);
    planner.count("observations", double(scene.problem.observations.size()));
    const Key key = Key().add(images).add(points).add(seed).add(noise);
    const Bundle start{std::make_shared<BundleProblem>(scene.problem), key};
    scene.problem.start = std::move(scene.truth);
    const Bundle truth{std::make_shared<BundleProblem>(std::move(scene.problem)),
                       Key(key).add("truth")};
    return {{"bundle", start}, {"truth", truth}};
  }

 private:
  Options options_;
};

}  // namespace

void register_bundle(Registrar& registrar) {
  registrar.add<SyntheticBundle>(
      "synthetic_bundle", RunsOn::cpu,
      "Makes a bundle-adjustment problem on a ring of cameras, with its true state.");
}

}  // namespace epiloom::synthetic
