#pragma once

#include "jacobians.hpp"

// The kernels that go point by point.

namespace epiloom::bundle {

/// What the kernels that go image by image read of a point, in one sector of memory.
struct alignas(32) PointFrame {
  Vector<3> position;  ///< Around the local origin.
  Vector<3> solved;  ///< V⁻¹ times its gradient; in a product, times its coupling to the images.
};

/// A point's damped 3 x 3 block V. All is 0 for a fixed point.
struct PointBlock {
  InverseFactor<3> factor;
  Vector<3> gradient;
};

struct PointRole {
  static constexpr int kFree = -1;
  static constexpr int kFixed = -2;  ///< From 0 up, it is the index of a control point.
};

template <class Jacobians>
struct PointData {
  static constexpr int N = Jacobians::kSlots;

  Tracks tracks;
  Jacobians jacobians;
  const Index* images;
  const int* roles;  ///< Null if all are free.
  const PositionPrior* controls;
  PointFrame* frames;
  PointBlock* blocks;

  EPILOOM_HD int role(Index point) const {
    return roles == nullptr ? PointRole::kFree : roles[point];
  }

  /// Σ Jpᵀ Jc y over a track.
  EPILOOM_HD Vector<3> coupling(const Track& track, const Vector<N>* of_images) const {
    const Vector<3> position = frames[track.point].position;
    Vector<3> sum{};
    for (Index i = track.begin; i < track.end; i += track.step) {
      const Vector<N> change = of_images[images[i]];
      const Jacobian<N> jacobian = jacobians(i, jacobians.camera(images[i]), position);
      EPILOOM_FOR(row, 2) sum.add(jacobian.rows[row].dot(change), jacobian.by_point(row));
    }
    if (track.is_shared) sum.sum_over_team();
    return sum;
  }
};

/// Puts points in the solver's order, or back.
struct ReorderPoints {
  const Index* original_points;
  bool to_original;
  const Vec3d* from;
  Vec3d* to;
  const int* given_roles;
  int* roles;

  EPILOOM_HD void operator()(int point) const {
    const Index original = original_points[point];
    to[to_original ? original : point] = from[to_original ? point : original];
    if (roles != nullptr) roles[point] = given_roles[original];
  }
};

/// Builds and factors each point's block.
template <class Jacobians>
struct EliminatePoints {
  PointData<Jacobians> data;
  const Vec3d* points;
  const Pixel* residuals;
  Vec3d origin;
  double damping;
  Progress* progress;

  EPILOOM_HD Sums operator()(int thread, int task) const {
    Sums gain;
    data.tracks.for_each(thread, task, [&](const Track& track) {
      const Vec3d point = points[track.point];
      PointFrame frame{};
      EPILOOM_FOR(i, 3) frame.position[i] = float(point[i] - origin[i]);
      Triangle<3, double> hessian{};  // In floats, that of a distant point would lose its depth.
      PointBlock block{};
      for (Index i = track.begin; i < track.end; i += track.step) {
        const auto jacobian =
            data.jacobians(i, data.jacobians.camera(data.images[i]), frame.position);
        EPILOOM_FOR(row, 2) {
          hessian.add_product(jacobian.by_point(row), jacobian.by_point(row));
          block.gradient.add(row == 0 ? residuals[i].x : residuals[i].y, jacobian.by_point(row));
        }
      }
      if (track.is_shared) {
        hessian.packed.sum_over_team();
        block.gradient.sum_over_team();
      }
      if (!track.writes) return;
      const int role = data.role(track.point);
      if (role >= 0) {
        const PriorTerm prior = PriorTerm::of(data.controls[role], point);
        EPILOOM_FOR(i, 6) hessian.packed[i] += prior.information.packed[i];
        block.gradient.add(1, prior.gradient);
      }
      const double trace = hessian(0, 0) + hessian(1, 1) + hessian(2, 2);
      if (role != PointRole::kFixed && trace > 0) {
        EPILOOM_FOR(i, 3) hessian(i, i) += damping * max(hessian(i, i), 1e-6 * trace);
        block.factor = InverseFactor<3>::of(hessian, 1e-12);
      }
      const Vector<3> whitened = block.factor.whiten(block.gradient);
      frame.solved = block.factor.finish_solve(whitened);
      data.frames[track.point] = frame;
      data.blocks[track.point] = block;
      gain.first += 0.5 * whitened.dot(whitened);
    });
    return gain;
  }
  EPILOOM_HD void finish(const Sums& sums) const { progress->point_gain = sums.first; }
};

/// The first half of an implicit product.
template <class Jacobians>
struct SolveForPoints {
  PointData<Jacobians> data;
  const Vector<Jacobians::kSlots>* of_images;
  const Progress* progress;

  EPILOOM_HD void operator()(int thread, int task) const {
    if (progress->is_solved) return;
    data.tracks.for_each(thread, task, [&](const Track& track) {
      const InverseFactor<3> factor = data.blocks[track.point].factor;
      const Vector<3> coupling = data.coupling(track, of_images);
      if (track.writes)
        data.frames[track.point].solved = factor.finish_solve(factor.whiten(coupling));
    });
  }
};

/// Moves each point with the images' steps, if there are any; then finds the residuals, their
/// robust weights and the cost, in doubles.
template <class Jacobians>
struct MoveAndEvaluate {
  PointData<Jacobians> data;
  const Vector<Jacobians::kSlots>* image_steps;
  const Vec3d* from;
  Vec3d* to;
  const ExactImage* exact;
  const Pixel* pixels;
  const float *weights, *huber_widths;
  Loss loss;
  Pixel* residuals;
  float* scales;
  Progress* progress;

  EPILOOM_HD Sums operator()(int thread, int task) const {
    Sums sums;
    data.tracks.for_each(thread, task, [&](const Track& track) {
      Vec3d point = from[track.point];
      if (image_steps != nullptr) {
        const PointBlock block = data.blocks[track.point];
        Vector<3> pull = data.coupling(track, image_steps);
        pull.add(1, block.gradient);
        const Vector<3> step = block.factor.finish_solve(block.factor.whiten(pull));
        point = moved(track.point, point, -Vec3d(step[0], step[1], step[2]));
        if (track.writes) to[track.point] = point;
      }
      for (Index i = track.begin; i < track.end; i += track.step) sums.first += evaluate(i, point);
      if (const int role = data.role(track.point); role >= 0 && track.writes)
        sums.first += PriorTerm::of(data.controls[role], point).cost;
    });
    return sums;
  }
  EPILOOM_HD void finish(const Sums& sums) const { progress->cost = sums.first; }

  /// The part of the step along the ray of the point's first image is taken in inverse depth, in
  /// which projections are nearly linear. So a point cannot pass through that camera.
  EPILOOM_HD Vec3d moved(Index point, const Vec3d& position, const Vec3d& step) const {
    constexpr double kMostGrowth = 4;
    const Index first = data.tracks.offsets[point];
    if (data.role(point) != PointRole::kFree || first == data.tracks.offsets[point + 1])
      return position + step;
    const Index image = data.images[first];
    const Vec3d centre_step(image_steps[image][3], image_steps[image][4], image_steps[image][5]);
    const Vec3d ray = position + centre_step - exact[image].placement.centre;
    const Vec3d relative = step - centre_step;
    const double outward = ray.dot(relative) / ray.squaredNorm();
    const double growth = 1 / max(1 - outward, 1 / kMostGrowth);
    return position + centre_step + (growth - 1) * ray + growth * (relative - outward * ray);
  }

  EPILOOM_HD double evaluate(Index i, const Vec3d& point) const {
    Vec2d residual = Jacobians::residual(exact[data.images[i]], point, pixels[i]);
    double cost = residual.squaredNorm();
    if (scales != nullptr) {
      const double weight = weights == nullptr ? 1 : weights[i];
      const Loss::Value value =
          (huber_widths == nullptr ? loss
                                   : Loss{Loss::Kind::huber, huber_widths[i]})(weight * cost);
      cost = value.loss;
      scales[i] = sqrtf(float(weight * value.slope));
      residual *= scales[i];
    }
    residuals[i] = {float(residual.x()), float(residual.y())};
    return cost / 2;
  }
};

}  // namespace epiloom::bundle
