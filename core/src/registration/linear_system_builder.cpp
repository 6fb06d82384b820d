#include "epiloom/linear_system_builder.hpp"

#include <fmt/format.h>

#include "../placement.hpp"

namespace epiloom {
namespace {

template <class T>
void require_shape(const Array<T>& array, const char* name, const Array<Vec3f>& source) {
  if (array.shape() == source.shape() || (array.empty() && source.empty())) return;
  throw InputError(fmt::format("the matches' source is {}x{}, but their {} {}x{}", source.width(),
                               source.height(), name, array.width(), array.height()));
}

}  // namespace

LinearSystem LinearSystemBuilder::run(const Stream& stream, const PlaneMatches& matches,
                                      const BasicLoss<float>& loss) const {
  require_shape(matches.target, "target is", matches.source);
  require_shape(matches.normals, "normals are", matches.source);
  if (!matches.weights.empty()) require_shape(matches.weights, "weights are", matches.source);
  if (loss.kind != LossKind::squares && !(loss.width > 0)) {
    throw InputError(fmt::format("a robust loss needs a width above 0, not {}", loss.width));
  }
  return on_backend_of(*this, stream, matches, [&](const Stream& own, const PlaneMatches& placed) {
    return build(own, placed, loss);
  });
}

Ports LinearSystemBuilder::plan(Planner& planner, const Ports& inputs) const {
  const auto& matches = port<MatchSets>(inputs, "matches");
  LinearSystems result;
  for (const Pending<PlaneMatches> set : matches.sets) {
    const Work work{.phase = "build",
                    .name = std::to_string(result.systems.size()),
                    .needs = {set},
                    .key = Key().add(static_cast<int>(matches.loss.kind)).add(matches.loss.width)};
    result.systems.push_back(planner.add(work, [this, set, loss = matches.loss](Task& task) {
      return Held<LinearSystem>::of(task, run(task.stream(), task.get(set), loss));
    }));
  }
  const auto report = [systems = result.systems](Task& task) {
    double inliers = 0;
    double squared_residuals = 0;
    for (const auto pending : systems) {
      const LinearSystem system = task.get_in_place(pending).value();
      inliers += system.inliers;
      squared_residuals += system.squared_residuals;
    }
    task.count("systems", double(systems.size()));
    task.count("inliers", inliers / max<double>(systems.size(), 1));
    task.count("rms", std::sqrt(squared_residuals / max(inliers, 1.0)));
  };
  planner.add_measurement(
      {.phase = "report", .needs = {result.systems.begin(), result.systems.end()}}, report);
  return {{"systems", result}};
}

}  // namespace epiloom
