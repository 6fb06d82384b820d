#pragma once

#include "epiloom/alignment.hpp"
#include "iteration.hpp"

namespace epiloom::icp {

/// What a good fit needs.
struct Standards {
  double min_fitness;
  double min_constraint;
  double max_last_step;
};

/// In the frames that the loop worked in.
Alignment judge(const Outcome& outcome, const Standards& standards);

}  // namespace epiloom::icp
