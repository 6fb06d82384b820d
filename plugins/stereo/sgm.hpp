#pragma once

#include <vector>

#include "descriptors.hpp"
#include "winners.hpp"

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

/// The directions of the paths that go down (`dy` 1) or up (-1); the straight one is last.
inline std::vector<Direction> row_crossing_directions(int paths, int dy) {
  if (paths == 4) return {{0, dy}};
  return {{-1, dy}, {1, dy}, {0, dy}};
}

struct SgmProblem {
  DescriptorView images;
  WinnerSink winners;
  int paths;
  int step_penalty;
  EdgeAware jump_penalty;

  EPILOOM_HD DisparityRange range() const { return winners.range; }
};

/// These give the same winners. They work in strips of at most `max_rows`, and in lower ones if
/// memory is short; the result does not depend on that.
void run_sgm_on_cpu(const Stream& stream, const SgmProblem& problem, int max_rows);
void run_sgm_on_cuda(const Stream& stream, const SgmProblem& problem, int max_rows);

}  // namespace epiloom::stereo
