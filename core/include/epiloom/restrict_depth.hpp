#pragma once

#include "epiloom/collections.hpp"

namespace epiloom {

/// The maps without the pixels that the scene masks, or whose points are outside its bounds. A map
/// that neither applies to is passed on as it is.
DepthMaps restrict_depth(Planner& planner, const Scene& scene, DepthMaps depth);

}  // namespace epiloom
