#include "epiloom/bundle_collection.hpp"
#include "epiloom/bundle_reprojection.hpp"
#include "stages.hpp"

namespace epiloom::metrics {
namespace {

void count_residuals(Task& task, const BundleProblem& problem, const BundleState& state,
                     std::span<const std::uint8_t> removed) {
  const Reprojection reprojection(problem.images, state);
  double sum = 0;
  double count = 0;
  for (std::size_t i = 0; i < problem.observations.size(); ++i) {
    if (!removed.empty() && removed[i]) continue;
    sum += reprojection.residual_px(problem.observations[i]).squaredNorm();
    ++count;
  }
  if (!std::isfinite(sum / count)) {
    return task.warn("there is no cost: a residual is not finite, or no observation is left");
  }
  task.count("cost", sum / 2);
  task.count("rms_px", std::sqrt(sum / count));
  task.count("observations", count);
}

class ScoreBundle final : public Stage {
 public:
  using Options = NoOptions;

  explicit ScoreBundle(const Options& /*options*/) {}
  static Interface interface() { return {.inputs = {Port::of<Bundle>("bundle")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& bundle = port<Bundle>(inputs, "bundle");
    Work work{.phase = "score", .key = bundle.key};
    if (bundle.update) work.needs = {bundle.update};
    planner.add_measurement(work, [bundle](Task& task) {
      if (!bundle.update) return count_residuals(task, *bundle.problem, bundle.problem->start, {});
      const BundleUpdate update = task.get(bundle.update);
      count_residuals(task, *bundle.problem, update.state(), update.removed.values());
    });
    return {};
  }
};

}  // namespace

void register_score_bundle(Registrar& registrar) {
  registrar.add<ScoreBundle>(
      "score_bundle", RunsOn::cpu,
      "Gives half the sum of a bundle's squared residuals, whatever made it.");
}

}  // namespace epiloom::metrics
