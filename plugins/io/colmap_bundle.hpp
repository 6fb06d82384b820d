#pragma once

#include "epiloom/bundle_problem.hpp"
#include "epiloom/model.hpp"

namespace epiloom::io {

/// Cameras, images and points keep their indices; observations follow the points' tracks.
/// Throws `InputError` if the images lack the observations that the tracks name.
BundleProblem to_problem(const Model& model);

/// For a problem with a camera and a capture for each image. Ids are indices plus 1.
Model bal_to_model(const BundleProblem& problem, const BundleState& state,
                   std::span<const std::uint8_t> removed);

/// `model` in the `state` of its `problem`, with new errors for its points. `removed` flags the
/// observations to take out, or is empty; a point that loses all of them goes too.
Model adjusted_model(Model model, const BundleProblem& problem, const BundleState& state,
                     std::span<const std::uint8_t> removed);

}  // namespace epiloom::io
