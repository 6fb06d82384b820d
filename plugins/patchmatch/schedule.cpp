#include "schedule.hpp"

#include <cmath>

namespace epiloom::patchmatch {
namespace {

constexpr int kMaxSidePx = 400;

template <class T>
T by_quality(Quality quality, T fast, T standard, T best) {
  return quality == Quality::fast ? fast : quality == Quality::best ? best : standard;
}

Pass pass_at(int level) {
  Pass pass{.level = level};
  pass.match.noise_variance *= std::pow(0.6F, float(level));
  pass.blank.max_noise_variance *= std::pow(0.17F, float(level));
  return pass;
}

/// From random planes.
Pass first_pass(Quality quality, int level) {
  Pass pass = pass_at(level);
  pass.iterations = by_quality(quality, 2, 5, 8);
  pass.reselect_period = 1;
  pass.search.random_trials = 4;
  return pass;
}

Pass top_pass(Quality quality, int level) {
  Pass pass = pass_at(level);
  pass.iterations = by_quality(quality, 2, 2, 4);
  pass.bridges = true;
  return pass;
}

Pass middle_pass(Quality quality, int level) {
  Pass pass = pass_at(level);
  pass.iterations = by_quality(quality, 1, 2, 4);
  pass.match.color_sigma = 1.8F;
  pass.match.sigma_per_contrast = 0.17F;
  pass.vote.dissent_cost = 0.062F;
  pass.search.candidates = by_quality(quality, 2, 4, 6);
  pass.search.random_trials = by_quality(quality, 0, 1, 2);
  pass.search.reselect_cost = 0.2F;
  return pass;
}

/// At full size, where the search only places edges and thin parts, and polishing does the rest.
Pass last_pass(Quality quality) {
  Pass pass = pass_at(0);
  pass.iterations = by_quality(quality, 0, 2, 4);
  pass.sharpenings = 1;
  pass.polishes = by_quality(quality, 1, 2, 3);
  pass.polish.max_sources = by_quality(quality, 4, 12, 24);
  pass.match.color_sigma = 1.7F;
  pass.match.sigma_per_contrast = 0.63F;
  pass.match.max_color_sigma = 15;
  pass.match.noise_variance = 0.09F;
  pass.match.detrend = 0.23F;
  pass.match.gap_cost = 0.11F;
  pass.vote.tolerance_px = 0.5F;
  pass.search.candidates = by_quality(quality, 0, 3, 6);
  pass.search.random_trials = 0;
  pass.search.reselect_cost = by_quality(quality, INFINITY, INFINITY, 0.2F);
  pass.search.refine_px = 0;
  pass.search.skip_dissent = by_quality(quality, 0.F, 0.15F, 0.F);
  return pass;
}

}  // namespace

int top_level(int side_px) {
  int level = 0;
  while (side_px >> level > kMaxSidePx) ++level;
  return level;
}

std::vector<Pass> make_schedule(Quality quality, int top) {
  std::vector<Pass> passes{first_pass(quality, top), top_pass(quality, top)};
  for (int level = top - 1; level > 0; --level) {
    passes.insert(passes.end(), by_quality(quality, 1, 1, 3), middle_pass(quality, level));
  }
  if (quality == Quality::best) passes.push_back(middle_pass(quality, 0));
  passes.push_back(last_pass(quality));
  return passes;
}

}  // namespace epiloom::patchmatch
