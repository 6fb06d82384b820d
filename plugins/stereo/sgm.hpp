#pragma once

#include "descriptors.hpp"
#include "estimates.hpp"

// Semi-global matching (Hirschmüller, PAMI 2008). Along a path, the cost of disparity d at a pixel
// is its census cost plus a message from the pixel before, whose costs are L:
//   min(L(d), L(d - 1) + step, L(d + 1) + step, min L + jump) - min L.
// A pixel's total is its census cost, once, plus the messages of all paths.

namespace epiloom::stereo {

/// So that a path's cost fits a byte.
inline constexpr int kMaxPenalty = 255 - kCensusBits;

struct Direction {
  int dx;
  int dy;
};

inline constexpr int kMaxPaths = 8;

/// One of the `paths / 2 - 1` directions that go down (`dy` 1) or up (-1); the straight one is
/// last.
inline Direction row_crossing_direction(int paths, int dy, int which) {
  return {paths == 4 || which == 2 ? 0 : 2 * which - 1, dy};
}

struct SgmProblem {
  DescriptorView images;
  DisparityRange range;
  int paths;
  int step_penalty;
  EdgeAware jump_penalty;
};

/// These give the same winners. They work in strips of at most `max_rows`, and in lower ones if
/// memory is short; the result does not depend on that.
void run_sgm_on_cpu(const Stream& stream, const SgmProblem& problem, int max_rows,
                    Estimates& estimates);
void run_sgm_on_cuda(const Stream& stream, const SgmProblem& problem, int max_rows,
                     Estimates& estimates);

}  // namespace epiloom::stereo
