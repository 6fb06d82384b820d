#include "schedule.hpp"

#include <cmath>

namespace epiloom::patchmatch {
namespace {

Pass pass_at(int level) {
  Pass pass{.level = level};
  pass.match.noise_variance *= std::pow(0.6F, float(level));
  return pass;
}

/// From random planes.
Pass first_pass(Quality quality, int level) {
  Pass pass = pass_at(level);
  pass.iterations = 5;
  pass.reselect_period = 1;
  pass.search.random_trials = 4;
  return pass;
}

Pass top_pass(Quality quality, int level) {
  Pass pass = pass_at(level);
  pass.bridges = true;
  return pass;
}

Pass middle_pass(Quality quality, int level) {
  Pass pass = pass_at(level);
  pass.search.candidates = 4;
  pass.search.random_trials = 1;
  pass.search.reselect_cost = 0.2F;
  return pass;
}

Pass last_pass(Quality quality) {
  Pass pass = pass_at(0);
  pass.iterations = 1;
  pass.polishes = 2;
  pass.search.candidates = 3;
  pass.search.random_trials = 0;
  pass.search.refine_px = 0;
  pass.search.skip_dissent = 0.3F;
  return pass;
}

}  // namespace

int top_level(Quality quality, int side_px) {
  int max_side_px = quality == Quality::best ? 800 : 400;
  int level = 0;
  while (side_px >> level > max_side_px) ++level;
  return level;
}

std::vector<Pass> make_schedule(Quality quality, int top) {
  std::vector<Pass> passes{first_pass(quality, top), top_pass(quality, top)};
  for (int level = top - 1; level > 0; --level) {
    passes.push_back(middle_pass(quality, level));
  }
  passes.push_back(last_pass(quality));
  return passes;
}

}  // namespace epiloom::patchmatch
