#pragma once

#include "matcher.hpp"
#include "voters.hpp"

namespace epiloom::patchmatch {

/// One half of a red-black iteration. Each pixel minimises its matching cost plus its neighbours'
/// dissent. The grid is half as wide as the image.
struct Improve {
  Problem problem;
  VoteSettings vote;
  SearchSettings search;
  Stencil stencil;
  int colour;
  std::uint32_t seed;
  ImageView<Estimate> estimates;
  ImageView<ViewSet> view_sets;

  EPILOOM_HD void operator()(int half_x, int y) const {
    const int x = 2 * half_x + ((y + colour) & 1);
    if (x >= estimates.width) return;
    const Estimate before = load(estimates(x, y));
    if (before.basis == Basis::nothing) return;
    const Affinity affinity = problem.affinity(x, y);
    const Voters voters(stencil, vote, problem.image, estimates, x, y, affinity);
    if (voters.vote(before.plane).dissent < search.skip_dissent * (before.trust() + 0.5F)) return;

    const Matcher matcher(problem, x, y, affinity);
    Hypothesis best = settle(matcher, voters, before, view_sets(x, y));
    challenge(matcher, voters, x, y, best);

    const float evidence = best.score.evidence * sqrtf(clamp(1 - best.score.cost, 0.F, 1.F));
    if (before.basis == Basis::bridged && evidence < search.release_evidence) return;
    const float trust = max(square(evidence), vote.borrowed_trust * voters.trust_in(best.plane));
    estimates(x, y) = {best.plane, Byte<1>::of(evidence), Byte<1>::of(trust)};
    view_sets(x, y) = best.views;
  }

  struct Hypothesis {
    Plane plane;
    ViewSet views;
    Score score;
  };

  /// The pixel's own plane, with the slope of its neighbours and a depth between theirs and its
  /// best.
  EPILOOM_HD Hypothesis settle(const Matcher& matcher, const Voters& voters, const Estimate& before,
                               ViewSet views) const {
    const PlaneFit fit = voters.fit(before.plane);
    const float support = fit.total_weight();
    Plane voted = fit.corrected(before.plane);
    if (!voted.is_plausible(problem.camera)) voted = before.plane;
    const float pull = support / (support + vote.own_weight * before.trust() + 0.05F);
    Hypothesis own{voted, views};
    own.plane.inverse_depth =
        before.plane.inverse_depth + pull * (voted.inverse_depth - before.plane.inverse_depth);
    own.score = matcher.score(own.plane, own.views);
    if (own.score.cost > search.reselect_cost) {
      own.views = matcher.choose_views(own.plane);
      own.score = matcher.score(own.plane, own.views);
    }
    if (search.refine_px > 0) refine(matcher, voted.inverse_depth, support, own);
    return own;
  }

  /// To the minimum of a parabola through the cost, on a spring to the voted depth.
  EPILOOM_HD void refine(const Matcher& matcher, float voted_inverse_depth, float support,
                         Hypothesis& own) const {
    const float delta = search.refine_px / problem.disparity_px;
    float gradient = 0;
    float curvature = -2 * own.score.photometric;
    EPILOOM_KEEP_LOOP
    for (int side = -1; side <= 1; side += 2) {
      Plane shifted = own.plane;
      shifted.inverse_depth += float(side) * delta;
      const float cost = matcher.score(shifted, own.views).photometric;
      gradient += 0.5F * float(side) * cost;
      curvature += cost;
    }
    curvature = max(curvature, 0.5F * fabsf(gradient));
    const float stiffness = vote.stiffness * support * (own.score.photometric + 0.05F) + 1e-5F;
    const float step =
        (stiffness * (voted_inverse_depth - own.plane.inverse_depth) / delta - gradient) /
        (curvature + stiffness);
    if (const float moved = own.plane.inverse_depth + delta * step; moved > 0)
      own.plane.inverse_depth = moved;
    own.score.cost = max(own.score.cost + 0.5F * gradient * clamp(step, -1.F, 1.F), 0.F);
  }

  /// Tries one plane of each group of voters that disagree, nearest first, and then random ones.
  EPILOOM_HD void challenge(const Matcher& matcher, const Voters& voters, int x, int y,
                            Hypothesis& best) const {
    constexpr float kLowestLikelyCost = 0.05F;
    const Vote on_own = voters.vote(best.plane);
    float energy =
        best.score.cost + vote.dissent_cost * on_own.dissent + matcher.floating_cost(best.plane);
    unsigned untried = voters.present() & ~on_own.agreeing;
    Random random(seed, x, y);
    for (int candidates = search.candidates, trials = search.random_trials;;) {
      Hypothesis rival = best;
      if (untried != 0 && candidates > 0) {
        const Offset offset = stencil.offset(take_lowest_bit(untried));
        rival.plane = load(estimates(x + offset.x, y + offset.y))
                          .plane.moved(float(-offset.x), float(-offset.y));
        rival.views = view_sets(x + offset.x, y + offset.y);
      } else if (trials-- > 0 && best.score.cost > search.settled_cost) {
        rival.plane = perturb(best.plane, problem.camera.ray_through_centre(x, y), random);
      } else {
        return;
      }
      if (!rival.plane.is_plausible(problem.camera)) continue;
      const Vote on_rival = voters.vote(rival.plane);
      untried &= ~on_rival.agreeing;
      float prior = vote.dissent_cost * on_rival.dissent;
      if (prior + kLowestLikelyCost >= energy) continue;
      prior += matcher.floating_cost(rival.plane);
      if (prior + kLowestLikelyCost >= energy) continue;
      --candidates;
      rival.score = matcher.score(rival.plane, rival.views, energy - prior);
      if (rival.score.cost + prior < energy) {
        energy = rival.score.cost + prior;
        best = rival;
      }
    }
  }

  EPILOOM_HD Plane perturb(const Plane& plane, const Vec3f& ray, Random& random) const {
    const float kind = random.uniform();
    const float reach = exp2f(-4 * random.uniform());
    Vec3f normal = plane.normal(ray, problem.camera);
    float inverse_depth = plane.inverse_depth;
    if (kind < 0.3F) {
      inverse_depth = problem.random_inverse_depth(random);
      if (kind < 0.15F) normal = Problem::random_normal(ray, random);
    } else {
      if (kind < 0.75F) normal += reach * random_vector(random);
      if (kind > 0.55F)
        inverse_depth += reach * 16 * random.signed_uniform() / problem.disparity_px;
    }
    return Plane::from(inverse_depth, normal, ray, problem.camera);
  }

  EPILOOM_HD static int take_lowest_bit(unsigned& bits) {
#ifdef __CUDA_ARCH__
    const int lowest = __ffs(bits) - 1;
#else
    const int lowest = std::countr_zero(bits);
#endif
    bits &= bits - 1;
    return lowest;
  }
};

}  // namespace epiloom::patchmatch
