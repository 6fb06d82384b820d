#pragma once

#include "epiloom/bundle_reprojection.hpp"
#include "epiloom/bundle_solver.hpp"

// The steps of `BundleAdjuster::run` around the solver.

namespace epiloom {
struct AdjustOptions;
}

namespace epiloom::adjusting {

using Flags = std::vector<std::uint8_t>;
/// For each image, its observations that have weight.
using Counts = std::vector<std::uint32_t>;

/// Throws `InputError` for the first fault.
Counts validate(const Device& device, const BundleProblem& problem);

struct Selection {
  Unknowns unknowns;
  Flags idle_images;  ///< Their pose is free, but has too few observations to be found.
  std::vector<int> unconstrained_cameras;
};

Selection select_unknowns(const BundleProblem& problem, const AdjustOptions& options,
                          const Counts& counts);

/// Gives all that was not an unknown its bits back, and undoes what drift the cost cannot see.
void return_to_frame(const Device& device, const SolverTask& task, const Counts& counts,
                     BundleState& state);

/// A copy without the flagged observations.
BundleProblem without(const BundleProblem& problem, const Flags& observations);

struct Outliers {
  Flags observations;
  Flags points;
};

/// Judges the observations that are not `left_out`, which may be empty.
Outliers find_outliers(const Device& device, const BundleProblem& problem, const BundleState& state,
                       const AdjustOptions& options, const Flags& left_out);

/// By the convention of `BundleFreedom` and `Unknowns`.
inline bool is_free(const Flags& flags, std::size_t index) {
  return flags.empty() || flags[index] != 0;
}
inline bool is_flagged(const Flags& flags, std::size_t index) {
  return !flags.empty() && flags[index] != 0;
}

}  // namespace epiloom::adjusting
