#pragma once

#include <vector>

#include "epiloom/options.hpp"
#include "epiloom/stereo_pair.hpp"

// The matchers as their papers and docs state them, with whole cost volumes and no care for speed.
// `options` are those of the stage, with `disparities` and `min_disparity`.

namespace epiloom::test {

/// Disparities, row by row.
std::vector<float> plain_sgm(const StereoPair& pair, const Json& options);
/// Loopy belief propagation on one level that keeps every disparity, without fractions.
std::vector<float> plain_belief_propagation(const StereoPair& pair, const Json& options);

/// A small pair of any shape, a range of up to `max_count`, and any filters. For `check_property`.
struct MatchingCase {
  StereoPair pair;
  Json options;
};
MatchingCase any_matching_case(int max_count);

}  // namespace epiloom::test
