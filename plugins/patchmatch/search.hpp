#pragma once

#include "epiloom/random.hpp"
#include "patch.hpp"

namespace epiloom::patchmatch {

/// What the search of one view at one level reads.
struct Problem {
  ImageView<const Texel> image;
  Pinhole<float> camera;
  Atlas atlas;
  ImageView<const SourcePhoto> photos;
  ImageView<const SourceDepth> depths;  ///< Empty in the first phase.
  float disparity_px;                   ///< For a unit of inverse depth, in a typical source.
  float nearest, farthest;              ///< The hinted range, as inverse depths.
  float noise_variance;
  Tuning t;
};

struct Score {
  float cost;
  float photometric;
  float evidence;
};

/// Scores planes at one pixel.
struct Matcher {
  const Problem& problem;
  Vec2f pixel;
  Patch<Sparse> patch;
  float ixx, ixy, iyy, rx, ry, variance;

  EPILOOM_HD Matcher(const Problem& problem, int x, int y, const Affinity& affinity)
      : problem(problem), pixel(float(x) + 0.5F, float(y) + 0.5F), patch(problem.image, x, y, affinity, problem.t.spatial) {
    const float xx = patch.xx + 0.05F, yy = patch.yy + 0.05F;
    const float k = problem.t.detrend / (xx * yy - square(patch.xy));
    ixx = yy * k, ixy = -patch.xy * k, iyy = xx * k;
    const Covariances& r = patch.reference;
    rx = ixx * r.with_x + ixy * r.with_y, ry = ixy * r.with_x + iyy * r.with_y;
    variance = max(r.variance - rx * r.with_x - ry * r.with_y, 0.F);
  }

  EPILOOM_HD Score in_source(int source, const Plane& plane) const {
    const Tuning& t = problem.t;
    Score score{t.cap + (problem.depths.width > 0 ? t.geo : 0), t.cap, 0};
    if (source == ViewSet::kNone) return score;
    const Warp warp(load(problem.photos[source]), pixel, plane);
    if (!warp.lands) return score;
    const float gap = problem.depths.width > 0 ? t.geo * min(fabsf(load(problem.depths[source]).gap_px(pixel, plane.inverse_depth)) / t.geo_px, 1.F) : 0;
    const Covariances c = patch.compare(problem.atlas, warp);
    const float theirs = max(c.variance - c.with_x * (ixx * c.with_x + 2 * ixy * c.with_y) - iyy * c.with_y * c.with_y, 0.F);
    const float covariance = c.with_reference - rx * c.with_x - ry * c.with_y;
    const float root = sqrtf(theirs * variance);
    const float scale = 1 / (root + t.contrast * (0.5F * (theirs + variance) - root) + problem.noise_variance);
    score.photometric = min(1 - (covariance + problem.noise_variance) * scale, t.cap);
    score.evidence = max(covariance * scale, 0.F);
    score.cost = score.photometric + gap;
    return score;
  }

  EPILOOM_HD float weigh(float a, float b, float c, float d) const {
    const Tuning& t = problem.t;
    const auto order = [](float& low, float& high) {
      const float least = min(low, high);
      high = max(low, high);
      low = least;
    };
    order(a, b), order(c, d), order(a, c), order(b, d), order(b, c);
    return t.w0 * a + t.w1 * b + t.w2 * c + t.w3 * d;
  }

  EPILOOM_HD Score score(const Plane& plane, ViewSet views, float bound) const {
    float c0 = 0, c1 = 0, c2 = 0, c3 = 0, p0 = 0, p1 = 0, p2 = 0, p3 = 0;
    float evidence = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int rank = 0; rank < kViewsPerPixel; ++rank) {
      const Score one = in_source(views[rank], plane);
      c3 = c2, c2 = c1, c1 = c0, c0 = one.cost;
      p3 = p2, p2 = p1, p1 = p0, p0 = one.photometric;
      evidence += one.evidence;
      if (rank == 1 && min(c0, c1) * problem.t.exit > bound) return {INFINITY, INFINITY, 0};
    }
    return {weigh(c0, c1, c2, c3), weigh(p0, p1, p2, p3), evidence / kViewsPerPixel};
  }

  /// The share of the sources that see through the point.
  EPILOOM_HD float floating(const Plane& plane) const {
    if (problem.t.free == 0 || problem.depths.width == 0) return 0;
    float sum = 0;
    float count = 1;
    for (int source = 0; source < problem.depths.width; ++source) {
      const float gap = load(problem.depths[source]).gap_px(pixel, plane.inverse_depth);
      sum += clamp(gap / problem.t.geo_px - 1, 0.F, 1.F);
      count += gap > -2 * problem.t.geo_px ? 1 : 0;
    }
    return problem.t.free * sum / count;
  }

  EPILOOM_HD ViewSet choose_views(const Plane& plane) const {
    const Tuning& t = problem.t;
    ViewSet views;
    float best[kViewsPerPixel] = {INFINITY, INFINITY, INFINITY, INFINITY};
    for (int source = 0; source < problem.photos.width; ++source) {
      const Warp warp(load(problem.photos[source]), pixel, plane);
      const float angle = warp.per_inverse_depth.norm() * plane.inverse_depth / problem.camera.fx_px;
      const float area = clamp(warp.area_ratio(), 0.05F, 20.F);
      float cost = t.angle_cost * max(1 - angle / t.angle, 0.F) + t.stretch * (max(area, 1 / area) - 1);
      if (cost >= best[kViewsPerPixel - 1]) continue;
      cost += in_source(source, plane).cost;
      int rank = kViewsPerPixel;
      EPILOOM_UNROLL
      for (int i = 0; i < kViewsPerPixel; ++i) {
        if (cost < best[i]) rank = min(rank, i);
        const float least = min(cost, best[i]);
        cost = max(cost, best[i]);
        best[i] = least;
      }
      if (rank < kViewsPerPixel) views.insert(rank, source);
    }
    return views;
  }
};

inline constexpr int kRings = 4;
inline constexpr int kVoters = 4 * kRings;

struct Ring {
  int x, y;
  float per_tolerance;  ///< Per unit of inverse depth.
  float weight;
};

struct Stencil {
  Ring rings[kRings];

  EPILOOM_HD static void turn(int quarter, int& x, int& y) {
    const int u = quarter & 1 ? -y : x;
    const int v = quarter & 1 ? x : y;
    x = quarter & 2 ? -u : u;
    y = quarter & 2 ? -v : v;
  }
  EPILOOM_HD void offset(int voter, int& x, int& y) const {
    x = rings[voter / 4].x;
    y = rings[voter / 4].y;
    turn(voter % 4, x, y);
  }
};

/// The pixels around one pixel, which vote on its plane.
struct Voters {
  const Stencil& stencil;
  float inverse_depths[kVoters];
  float weights[kVoters];
  float trusts_scale;
  unsigned present = 0;

  EPILOOM_HD Voters(const Stencil& stencil, const Problem& problem, ImageView<Estimate> estimates, int x, int y, const Affinity& affinity)
      : stencil(stencil) {
    const Tuning& t = problem.t;
    float total = t.veps;
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) {
      int dx, dy;
      stencil.offset(i, dx, dy);
      const bool inside = estimates.contains(x + dx, y + dy);
      dx = inside ? dx : 0, dy = inside ? dy : 0;
      const Estimate estimate = load(estimates(x + dx, y + dy));
      inverse_depths[i] = estimate.plane.inverse_depth;
      const float likeness = 1 / square(1 + affinity.exponent(problem.image(x + dx, y + dy)) / square(t.vsig) * 0.5F);
      weights[i] = inside ? stencil.rings[i / 4].weight * likeness * (estimate.trust() + t.tmin) : 0;
      total += weights[i];
      present |= inside ? 1U << i : 0;
    }
    trusts_scale = 1 / total;
  }

  EPILOOM_HD float dissent(const Plane& plane, unsigned& agreeing) const {
    float sum = 0;
    agreeing = 0;
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) {
      int dx, dy;
      stencil.offset(i, dx, dy);
      const float error = square((inverse_depths[i] - plane.at(float(dx), float(dy))) * stencil.rings[i / 4].per_tolerance);
      sum += weights[i] * error / (1 + error);
      agreeing |= error < 1 ? 1U << i : 0;
    }
    return sum * trusts_scale;
  }

  /// Returns the weight of the voters that agree.
  EPILOOM_HD float fit(Plane& plane, float slope_reg) const {
    float s = 1e-3F, sx = 0, sy = 0, sxx = slope_reg, sxy = 0, syy = slope_reg, r = 0, rx = 0, ry = 0;
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) {
      int ix, iy;
      stencil.offset(i, ix, iy);
      const auto dx = float(ix), dy = float(iy);
      const float residual = inverse_depths[i] - plane.at(dx, dy);
      const float w = weights[i] / square(1 + square(residual * stencil.rings[i / 4].per_tolerance));
      s += w, sx += w * dx, sy += w * dy, sxx += w * dx * dx, sxy += w * dx * dy, syy += w * dy * dy;
      r += w * residual, rx += w * residual * dx, ry += w * residual * dy;
    }
    const float mx = sx / s, my = sy / s;
    const float a = sxx - sx * mx, b = sxy - sx * my, c = syy - sy * my;
    const float ux = rx - r * mx, uy = ry - r * my;
    const float scale = 1 / (a * c - b * b);
    const float gx = (c * ux - b * uy) * scale, gy = (a * uy - b * ux) * scale;
    plane = {plane.inverse_depth + r / s - gx * mx - gy * my, plane.per_x + gx, plane.per_y + gy};
    return s;
  }
};

EPILOOM_HD Vec3f random_vector(Random& random) {
  Vec3f vector;
  for (int i = 0; i < 3; ++i) vector[i] = random.signed_uniform();
  return vector;
}

EPILOOM_HD float random_inverse_depth(const Problem& problem, Random& random) {
  const float u = random.uniform();
  if (random.uniform() < 0.2F) return max(3 * problem.nearest * u, 1e-3F * problem.farthest);
  return problem.farthest + (problem.nearest - problem.farthest) * u;
}

struct Seed {
  Problem problem;
  std::uint32_t seed;
  ImageView<Estimate> estimates;
  ImageView<ViewSet> views;

  EPILOOM_HD void operator()(int x, int y) const {
    Random random(seed, x, y);
    const Vec3f ray = problem.camera.ray_through_centre(x, y);
    const Vec3f normal = ray.normalized() + 0.55F * random_vector(random);
    estimates(x, y) = {Plane::from(random_inverse_depth(problem, random), normal, ray, problem.camera), 0, 0};
    ViewSet first;
    for (int rank = 0; rank < min(kViewsPerPixel, problem.photos.width); ++rank) first.insert(rank, rank);
    views(x, y) = first;
  }
};

struct Inherit {
  ImageView<const Texel> image, coarse_image;
  ImageView<const Estimate> coarse;
  ImageView<const ViewSet> coarse_views;
  ImageView<Estimate> estimates;
  ImageView<ViewSet> views;
  Tuning t;

  EPILOOM_HD void operator()(int x, int y) const {
    if (coarse.width == estimates.width && coarse.height == estimates.height) {
      estimates(x, y) = coarse(x, y);
      views(x, y) = coarse_views(x, y);
      return;
    }
    const Affinity affinity{image(x, y).value(), 1, t.chroma};
    float best = INFINITY;
    int bx = x / 2, by = y / 2;
    for (int cy = y / 2 - 1; cy <= y / 2 + 1; ++cy) {
      for (int cx = x / 2 - 1; cx <= x / 2 + 1; ++cx) {
        if (!coarse.contains(cx, cy)) continue;
        const float d2 = square(float(x - 2 * cx) - 0.5F) + square(float(y - 2 * cy) - 0.5F);
        const float cost = (affinity.distance2(coarse_image(cx, cy)) + 20) * (4 + d2);
        if (cost < best) best = cost, bx = cx, by = cy;
      }
    }
    const Estimate parent = coarse(bx, by);
    const Plane plane{parent.plane.inverse_depth, parent.plane.per_x / 2, parent.plane.per_y / 2};
    Plane moved = plane.moved(float(x - 2 * bx) - 0.5F, float(y - 2 * by) - 0.5F);
    moved.inverse_depth = max(moved.inverse_depth, 0.5F * plane.inverse_depth);
    estimates(x, y) = {moved, parent.trust_code, parent.precision_code};
    views(x, y) = coarse_views(bx, by);
  }
};

struct Improve {
  Problem problem;
  Stencil stencil;
  int colour;
  std::uint32_t seed;
  int max_candidates;
  int random_trials;
  float reselect_above;
  bool refine;
  float skip_below;
  ImageView<Estimate> estimates;
  ImageView<ViewSet> view_sets;

  EPILOOM_HD bool is_plausible(const Plane& plane) const {
    const float steepest = 12 * plane.inverse_depth / problem.camera.fx_px;
    return plane.inverse_depth > 0 && square(plane.per_x) + square(plane.per_y) < square(steepest);
  }

  EPILOOM_HD void operator()(int half_x, int y) const {
    const int x = 2 * half_x + ((y + colour) & 1);
    if (x >= estimates.width) return;
    const Tuning& t = problem.t;
    const Affinity affinity = Affinity::at(problem.image, x, y, t);
    const Voters voters(stencil, problem, estimates, x, y, affinity);
    Random random(seed, x, y);

    const Estimate before = load(estimates(x, y));
    Plane plane = before.plane;
    ViewSet views = view_sets(x, y);

    unsigned agreeing = 0;
    if (skip_below > 0 && voters.dissent(plane, agreeing) < skip_below * (before.trust() + t.b)) return;
    const Matcher matcher(problem, x, y, affinity);

    Plane fitted = plane;
    const float support = voters.fit(fitted, t.slope_reg);
    if (!is_plausible(fitted)) fitted = plane;
    const float pull = support / (support + t.a * before.trust() + 0.05F);
    plane = {plane.inverse_depth + pull * (fitted.inverse_depth - plane.inverse_depth), fitted.per_x, fitted.per_y};
    Score best = matcher.score(plane, views, INFINITY);
    if (best.cost > reselect_above) {
      views = matcher.choose_views(plane);
      best = matcher.score(plane, views, INFINITY);
    }
    float precision = before.precision();
    if (refine) {
      const float delta = t.delta / problem.disparity_px;
      float sides[2] = {};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
      for (int side = 0; side < 2; ++side) {
        const Plane shifted{plane.inverse_depth + (side == 0 ? -delta : delta), plane.per_x, plane.per_y};
        const float cost = matcher.score(shifted, views, INFINITY).photometric;
        if (side == 0) sides[0] = cost; else sides[1] = cost;
      }
      const float gradient = 0.5F * (sides[1] - sides[0]);
      const float curvature = max(sides[0] + sides[1] - 2 * best.photometric, 0.5F * fabsf(gradient));
      precision = curvature / (square(t.delta) * (best.photometric + t.resid));
      const float stiffness = t.stiff * 0.01F * support * (best.photometric + t.resid) / 0.1F + 1e-5F;
      const float step = (stiffness * (fitted.inverse_depth - plane.inverse_depth) / delta - gradient) / (curvature + stiffness);
      const float moved = plane.inverse_depth + delta * step;
      if (moved > 0) plane.inverse_depth = moved;
      best.cost = max(best.cost + 0.5F * gradient * clamp(step, -1.F, 1.F), 0.F);
    }

    float energy = best.cost + t.smooth * voters.dissent(plane, agreeing) + matcher.floating(plane);
    unsigned untried = voters.present & ~agreeing;
    int candidates = max_candidates;
    int trials = random_trials;
    while (true) {
      Plane candidate;
      ViewSet candidate_views = views;
      if (untried != 0 && candidates > 0) {
#ifdef __CUDA_ARCH__
        const int voter = __ffs(untried) - 1;
#else
        const int voter = __builtin_ctz(untried);
#endif
        untried &= untried - 1;
        int dx, dy;
        stencil.offset(voter, dx, dy);
        candidate = load(estimates(x + dx, y + dy)).plane.moved(float(-dx), float(-dy));
        candidate_views = view_sets(x + dx, y + dy);
      } else if (trials > 0 && best.cost > t.settled) {
        --trials;
        const Vec3f ray = problem.camera.ray_through_centre(x, y);
        const float kind = random.uniform();
        const float reach = exp2f(-4 * random.uniform());
        Vec3f normal = plane.normal(ray, problem.camera);
        float inverse_depth = plane.inverse_depth;
        if (kind < 0.3F) {
          inverse_depth = random_inverse_depth(problem, random);
          if (kind < 0.15F) normal = ray.normalized() + 0.55F * random_vector(random);
        } else {
          if (kind < 0.75F) normal += reach * random_vector(random);
          if (kind > 0.55F) inverse_depth += reach * 16 * random.signed_uniform() / problem.disparity_px;
        }
        candidate = Plane::from(inverse_depth, normal, ray, problem.camera);
      } else {
        break;
      }
      if (!is_plausible(candidate)) continue;
      float prior = t.smooth * voters.dissent(candidate, agreeing);
      untried &= ~agreeing;
      if (prior + t.bound >= energy) continue;
      prior += matcher.floating(candidate);
      if (prior + t.bound >= energy) continue;
      --candidates;
      const Score score = matcher.score(candidate, candidate_views, energy - prior);
      if (score.cost + prior < energy) {
        energy = score.cost + prior;
        best = score;
        plane = candidate;
        views = candidate_views;
      }
    }

    float borrowed = 0;
    float total = 0.05F;
    voters.dissent(plane, agreeing);
    EPILOOM_UNROLL
    for (int i = 0; i < kVoters; ++i) {
      borrowed += (agreeing >> i & 1) != 0 ? voters.weights[i] : 0;
      total += stencil.rings[i / 4].weight;
    }
    const float own = square(best.evidence) * clamp(1 - best.cost, 0.F, 1.F);
    estimates(x, y) = Estimate::from(plane, max(own, t.decay * borrowed / total), precision);
    view_sets(x, y) = views;
  }
};

struct Polish {
  Problem problem;
  ImageView<Estimate> estimates;
  int max_views;

  EPILOOM_HD void operator()(int x, int y) const {
    const Tuning& t = problem.t;
    const Estimate before = load(estimates(x, y));
    const Vec2f pixel(float(x) + 0.5F, float(y) + 0.5F);
    const Patch<Compact> patch(problem.image, x, y, {problem.image(x, y).value(), 0.5F / square(t.po_sig), t.chroma}, t.po_spatial);
    const Covariances& r = patch.reference;
    const float noise = t.po_noise / square(255.F);
    float hessian = 0, gradient = 0;
    int used = 0;
    for (int source = 0; source < problem.photos.width && used < max_views; ++source) {
      const Warp warp(load(problem.photos[source]), pixel, before.plane);
      if (!warp.lands || load(problem.depths[source]).gap_px(pixel, before.plane.inverse_depth) < -t.po_gap) continue;
      ++used;
      const Covariances c = patch.compare(problem.atlas, warp);
      const Vec2f m = warp.per_inverse_depth / (warp.area_ratio() * problem.disparity_px);
      const float dx = warp.per_y.y() * m.x() - warp.per_y.x() * m.y();
      const float dy = warp.per_x.x() * m.y() - warp.per_x.y() * m.x();
      const float per_variance = 1 / (r.variance + noise);
      const float with_reference = dx * r.with_x + dy * r.with_y;
      const float own = max(dx * dx * patch.xx + 2 * dx * dy * patch.xy + dy * dy * patch.yy - square(with_reference) * per_variance, 0.F);
      const float gain = sqrtf((c.variance + noise) * per_variance);
      const float theirs = (dx * c.with_x + dy * c.with_y - with_reference * c.with_reference * per_variance) / gain;
      const float ncc = clamp((c.with_reference + noise) * per_variance / gain, 0.F, 1.F);
      const float weight = powf(ncc, t.po_pow) / (r.variance * (1 - ncc + t.po_eps) + noise) / (1 + t.po_long * (dx * dx + dy * dy));
      hessian += weight * own;
      gradient += weight * theirs;
    }
    const float step = clamp(t.po_gain * gradient / (hessian + t.po_damp), -t.po_max, t.po_max);
    Plane plane = before.plane;
    plane.inverse_depth = max(plane.inverse_depth - step / problem.disparity_px, 0.5F * plane.inverse_depth);
    estimates(x, y) = Estimate::from(plane, before.trust(), hessian * t.po_prec);
  }
};

struct Smooth {
  ImageView<const Texel> image;
  ImageView<const Estimate> before;
  ImageView<Estimate> after;
  float disparity_px;
  float turn;
  Tuning t;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate own = before(x, y);
    Plane plane = own.plane;
    const Affinity affinity{image(x, y).value(), 1 / square(t.sm_col), t.chroma};
    float precision = own.precision();
    for (int i = 0; i < 4; ++i) precision += before.clamped(x + (i & 1) * 4 - 2, y + (i & 2) * 2 - 2).precision();
    const float radius = clamp(t.sm_reach / sqrtf(precision / 5 + 1e-4F), t.sm_min, t.sm_max);
    const float per_tolerance = disparity_px / (t.sm_tol0 + t.sm_tol1 * radius);
    const float own_weight = own.precision() + t.sm_p0;
    float s = own_weight, sx = 0, sy = 0, sxx = own_weight * 4, sxy = 0, syy = own_weight * 4, r = 0, rx = 0, ry = 0;
    float ux = cosf(turn), uy = sinf(turn);
    for (int i = 0; i < 12; ++i) {
      const float reach = radius * sqrtf((float(i) + 0.5F) / 12);
      const float tx = ux * -0.7373688F - uy * 0.6754903F;
      uy = ux * 0.6754903F + uy * -0.7373688F, ux = tx;
      for (int sign = -1; sign <= 1; sign += 2) {
        const float dx = rintf(reach * ux) * float(sign), dy = rintf(reach * uy) * float(sign);
        const int qx = x + int(dx), qy = y + int(dy);
        if (!before.contains(qx, qy)) continue;
        const Estimate other = load(before(qx, qy));
        const float residual = other.plane.inverse_depth - plane.at(dx, dy);
        const float w = (other.precision() + t.sm_p0) / (square(1 + square(residual * per_tolerance)) * (1 + affinity.exponent(image(qx, qy))));
        s += w, sx += w * dx, sy += w * dy, sxx += w * dx * dx, sxy += w * dx * dy, syy += w * dy * dy;
        r += w * residual, rx += w * residual * dx, ry += w * residual * dy;
      }
    }
    const float mx = sx / s, my = sy / s;
    const float a = sxx - sx * mx, b = sxy - sx * my, c = syy - sy * my;
    const float vx = rx - r * mx, vy = ry - r * my;
    const float scale = 1 / (a * c - b * b);
    const float gx = (c * vx - b * vy) * scale, gy = (a * vy - b * vx) * scale;
    plane = {plane.inverse_depth + r / s - gx * mx - gy * my, plane.per_x + gx, plane.per_y + gy};
    if (plane.inverse_depth > 0) own.plane = plane;
    after(x, y) = own;
  }
};

struct Snap {
  ImageView<const Texel> image;
  ImageView<const Estimate> before;
  ImageView<Estimate> after;
  float disparity_px;
  Tuning t;

  EPILOOM_HD void operator()(int x, int y) const {
    Estimate result = before(x, y);
    const Plane own = result.plane;
    const Affinity affinity{image(x, y).value(), 1, t.chroma};
    float best = 0;
    for (int i = 0; i < 4; ++i) {
      int dx = 1, dy = 0;
      Stencil::turn(i, dx, dy);
      if (!before.contains(x + dx, y + dy)) continue;
      Estimate other = before(x + dx, y + dy);
      other.plane = other.plane.moved(float(-dx), float(-dy));
      if (!((own.inverse_depth - other.plane.inverse_depth) * disparity_px > t.snap_px && other.plane.inverse_depth > 0)) continue;
      const float inner = max(affinity.distance2(image.clamped(x - dx, y - dy)), affinity.distance2(image.clamped(x - 2 * dx, y - 2 * dy)));
      const float outer = affinity.distance2(image.clamped(x + 2 * dx, y + 2 * dy));
      const float margin = inner * t.snap - outer - 25;
      if (margin > best) best = margin, result = other;
    }
    after(x, y) = result;
  }
};

struct Filter {
  ImageView<const Estimate> estimates;
  Pinhole<float> camera;
  ImageView<const SourceDepth> depths;
  Tuning t;
  ImageView<float> depth, normals;
  ImageView<std::uint8_t> confidence;

  EPILOOM_HD void operator()(int x, int y) const {
    const Estimate estimate = estimates(x, y);
    int count = 0;
    for (int source = 0; source < depths.width; ++source) {
      count += fabsf(load(depths[source]).gap_px({float(x) + 0.5F, float(y) + 0.5F}, estimate.plane.inverse_depth)) < t.fpx;
    }
    const bool keep = count >= t.fmin && estimate.trust() >= t.ftrust;
    depth(x, y) = keep ? 1 / estimate.plane.inverse_depth : 0;
    store_vector(normals, x, y, keep ? estimate.plane.normal(camera.ray_through_centre(x, y), camera) : Vec3f::Zero());
    confidence(x, y) = keep ? static_cast<std::uint8_t>(1 + 254 * clamp(estimate.trust(), 0.F, 1.F)) : 0;
  }
};

}  // namespace epiloom::patchmatch
