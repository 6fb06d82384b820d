#pragma once

#include "epiloom/stereo_collections.hpp"

namespace epiloom::stereo_checks {

/// What the report needs of one disparity map.
struct Tally {
  DisparityRange range;
  double pixels = 0;
  double valid = 0;
  double at_first = 0;  ///< Pixels at the low end of the range.
  double at_last = 0;
};

Tally tally_of(Task& task, const DisparityMap& map, DisparityRange range);

/// Counts the metrics of all frames, and gives each note and warning once for them all.
void report(Task& task, const StereoPairs& pairs, const std::vector<Tally>& tallies,
            bool range_is_estimated);

}  // namespace epiloom::stereo_checks
