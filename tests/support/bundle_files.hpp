#pragma once

#include "bundle.hpp"

namespace epiloom::test {

/// The scene must have one image for each camera and capture, and the model RADIAL.
void write_bal_file(const fs::path& path, BundleProblem problem);

/// Ids are not indices, and each view opens with a keypoint that has no point. A problem with
/// sensors needs a camera for each image of a capture, and gets a rig and frames.
Model to_model(const BundleProblem& problem);

}  // namespace epiloom::test
