#pragma once

#include <ceres/cost_function.h>

#include <memory>

#include "blocks.hpp"

// Each cost takes its image's blocks, if it has an image, and then a point. It refers to `image`.

namespace epiloom::reference {

std::unique_ptr<ceres::CostFunction> observation_cost(const ImageParameters& image,
                                                      const Observation& seen, double weight);
/// It ignores its point, which is there because Ceres needs at least one block.
std::unique_ptr<ceres::CostFunction> centre_cost(const ImageParameters& image,
                                                 const PositionPrior& prior);
std::unique_ptr<ceres::CostFunction> control_cost(const PositionPrior& prior);

}  // namespace epiloom::reference
