#pragma once

#include "epiloom/collections.hpp"
#include "scene_files.hpp"

namespace epiloom::io {

/// Gives the views the masks that `folder` has for them. Refuses a folder that has none.
void find_masks(const fs::path& folder, SceneFiles& scene);

/// Checks the masks, and returns them as `Scene::masks`. The views have their cameras.
std::vector<Pending<ViewMask>> plan_masks(Planner& planner, const SceneFiles& scene);

}  // namespace epiloom::io
