#pragma once

#include "matcher.hpp"

// The estimates that a pass starts from.

namespace epiloom::patchmatch {

struct Seed {
  Problem problem;
  std::uint32_t seed;
  ImageView<Estimate> estimates;
  ImageView<ViewSet> views;

  EPILOOM_HD void operator()(int x, int y) const {
    Random random(seed, x, y);
    const Vec3f ray = problem.camera.ray_through_centre(x, y);
    const Vec3f normal = Problem::random_normal(ray, random);
    const Plane plane =
        Plane::from(problem.random_inverse_depth(random), normal, ray, problem.camera);
    estimates(x,
              y) = {plane.is_plausible(problem.camera) ? plane : Plane{plane.inverse_depth, 0, 0}};
    ViewSet first;
    for (int rank = 0; rank < min(kViewsPerPixel, problem.photos.width); ++rank)
      first.insert(rank, rank);
    views(x, y) = first;
  }
};

/// From the pass before, at the same level.
struct Resume {
  ImageView<const Estimate> before;
  ImageView<const ViewSet> views_before;
  ImageView<Estimate> estimates;
  ImageView<ViewSet> views;

  EPILOOM_HD void operator()(int x, int y) const {
    estimates(x, y) = load(before(x, y));
    views(x, y) = views_before(x, y);
  }
};

/// From the level above: each pixel takes after the nearby coarse pixel that looks most like it.
struct Inherit {
  ImageView<const Texel> image, coarse_image;
  ImageView<const Estimate> coarse;
  ImageView<const ViewSet> coarse_views;
  float void_color_tolerance;
  ImageView<Estimate> estimates;
  ImageView<ViewSet> views;

  EPILOOM_HD void operator()(int x, int y) const {
    const Affinity affinity(image(x, y), 1);
    const auto offset = [](int fine, int parent) { return float(fine - 2 * parent) - 0.5F; };
    float best = INFINITY;
    int parent_x = x / 2;
    int parent_y = y / 2;
    bool is_void = false;
    for (int row = y / 2 - 1; row <= y / 2 + 1; ++row) {
      for (int column = x / 2 - 1; column <= x / 2 + 1; ++column) {
        if (!coarse.contains(column, row)) continue;
        const float distance2 = affinity.distance2(coarse_image(column, row));
        is_void |=
            distance2 < square(void_color_tolerance) && coarse(column, row).basis == Basis::nothing;
        const float cost =
            (distance2 + 20) * (4 + square(offset(x, column)) + square(offset(y, row)));
        if (cost >= best) continue;
        best = cost;
        parent_x = column;
        parent_y = row;
      }
    }
    Estimate estimate = load(coarse(parent_x, parent_y));
    const Plane plane{estimate.plane.inverse_depth, estimate.plane.per_x / 2,
                      estimate.plane.per_y / 2};
    estimate.plane = plane.moved(offset(x, parent_x), offset(y, parent_y));
    estimate.plane.inverse_depth = max(estimate.plane.inverse_depth, 0.5F * plane.inverse_depth);
    if (estimate.basis == Basis::nothing) estimate.basis = Basis::search;
    if (is_void) estimate.basis = Basis::nothing;
    estimates(x, y) = estimate;
    views(x, y) = coarse_views(parent_x, parent_y);
  }
};

}  // namespace epiloom::patchmatch
