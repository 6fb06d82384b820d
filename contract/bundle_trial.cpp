#include "epiloom/bundle_adjuster.hpp"
#include "scenes/bundle.hpp"
#include "trial.hpp"

namespace epiloom::contract {

Findings try_bundle(const Stage& stage, const Interface& /*interface*/, const Device& device,
                    Input input) {
  BundleRecipe recipe{.noise_px = 0.5};
  if (input == Input::other) recipe = {.captures = 5, .points = 61, .cameras = 2, .noise_px = 0.5};
  if (input == Input::tiny) recipe = {.captures = 2, .points = 8};
  BundleScene scene = make_bundle(recipe);
  BundleProblem& problem = scene.problem;
  if (input == Input::other) {
    scene.anchor();
    scene.fix_point(0);
  }
  if (input == Input::flawed) {  // No image sees point 0, and one sees point 1.
    std::erase_if(problem.observations, [](const Observation& seen) {
      return seen.point < 2 && seen.image >= seen.point;
    });
  }

  const Adjustment result = static_cast<const BundleAdjuster&>(stage).run(Stream(device), problem);
  const BundleState& state = result.state;
  Findings found{.error = INFINITY};
  if (!found.require_shape(state.points.size() == problem.start.points.size() &&
                               state.captures.size() == problem.start.captures.size() &&
                               state.cameras.size() == problem.start.cameras.size() &&
                               !result.iterations.empty(),
                           "the state differs in size from the start, or there is no iteration")) {
    return found;
  }
  found.record(state.points);
  for (const Camera& camera : state.cameras) found.record(camera.parameters);
  for (const Capture& capture : state.captures) found.record_pose(capture.rig_from_world);
  found.require_value(std::isfinite(max_distance(state, problem.start) + result.final_cost),
                      "a point or the cost is not finite");
  found.require_value(std::ranges::is_sorted(result.iterations, std::greater(), &Iteration::cost),
                      "an iteration's cost is not the lowest so far");
  if (input == Input::other) {
    found.require_value(
        state.points[0] == problem.start.points[0] &&
            same_bits(state.captures[0].rig_from_world, problem.start.captures[0].rig_from_world),
        "a fixed point or pose moved");
  }
  found.error = cost_of(problem, state) / cost_of(problem, scene.truth);
  return found;
}

}  // namespace epiloom::contract
