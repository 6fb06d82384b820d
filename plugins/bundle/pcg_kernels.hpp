#pragma once

#include "image_kernels.hpp"

// Preconditioned conjugate gradients over the groups. They run on without the host, and do nothing
// once `Progress::is_solved`.

namespace epiloom::bundle {

template <int N>
struct PcgVectors {
  Vector<N>*solution, *residual, *preconditioned, *direction, *damping;  ///< By group.
  InverseFactor<N>* factors;
  Vector<N>*image_direction, *image_product;
  bool has_coarse_level;

  EPILOOM_HD void finish_preconditioning(Progress& progress, double residual_product) const {
    progress.fine_residual = residual_product;
    if (!has_coarse_level) progress.take_residual(residual_product);
  }

  /// Stores a group's residual and its preconditioned form, and returns their product.
  EPILOOM_HD double precondition(int group, const InverseFactor<N>& factor,
                                 const Vector<N>& left) const {
    const Vector<N> whitened = factor.whiten(left);
    residual[group] = left;
    preconditioned[group] = factor.finish_solve(whitened);
    return whitened.precise_dot(whitened);
  }
};

/// Damps and factors each group's diagonal block, and starts from a solution of 0.
template <int N>
struct StartPcg {
  Links links;
  const Triangle<N>* diagonal_blocks;
  const Vector<N>*curvatures, *right_sides;
  float damping;
  PcgVectors<N> vectors;
  Progress* progress;

  EPILOOM_HD Sums operator()(int thread, int group) const {
    const Vector<N> right_side = links.to_group(thread, group, right_sides);
    Triangle<N> block{};
    Vector<N> curvature{};
    const Index end = links.offsets[group + 1];
    for (Index i = links.offsets[group] + thread; i < end; i += Team::kSize)
      add_link(links.links[i], block, curvature);
    if (end - links.offsets[group] > 1) {
      block.packed.sum_over_team();
      curvature.sum_over_team();
    }
    if (thread != 0) return {};

    const std::uint32_t mask = links.masks[group];
    Triangle<N, double> damped;
    EPILOOM_FOR(row, N) {
      EPILOOM_FOR(column, row + 1)
      damped(row, column) = (mask >> row & mask >> column & 1U) != 0 ? block(row, column) : 0;
      curvature[row] = curvature[row] > 0 && (mask >> row & 1U) != 0 ? damping * curvature[row] : 1;
      damped(row, row) += curvature[row];
    }
    const InverseFactor<N> factor = InverseFactor<N>::of(damped, 1e-7);
    vectors.factors[group] = factor;
    vectors.damping[group] = curvature;
    vectors.solution[group] = vectors.direction[group] = {};
    return {vectors.precondition(group, factor, right_side)};
  }
  EPILOOM_HD void finish(const Sums& sums) const {
    progress->camera_gain = 0;
    progress->steps = 0;
    progress->is_last_step = progress->is_solved = false;
    vectors.finish_preconditioning(*progress, sums.first);
  }

  EPILOOM_HD void add_link(Index link, Triangle<N>& block, Vector<N>& curvature) const {
    const Index image = link / kLinksPerImage;
    if (links.pose_maps == nullptr) {
      block.packed.add(1, diagonal_blocks[image].packed);
      return curvature.add(1, curvatures[image]);
    }
    Triangle<N> part;
    Vector<N> scales{};
    for (int column = 0; column < N; ++column) {
      Vector<N> moved;
      EPILOOM_FOR(slot, N) moved[slot] = slot == column ? 1 : 0;
      moved = links.mapped(link, moved, true);
      Vector<N> product{};
      EPILOOM_FOR(row, N) {
        for (int k = 0; k < N; ++k) product[row] += diagonal_blocks[image](row, k) * moved[k];
        scales[column] += curvatures[image][row] * square(moved[row]);
      }
      product = links.mapped(link, product, false);
      for (int row = column; row < N; ++row) part(row, column) = product[row];
    }
    block.packed.add(1, part.packed);
    curvature.add(1, scales);
  }
};

/// The next direction, or without `progress` any vector, in the images' slots.
template <int N>
struct SpreadToImages {
  Links links;
  const Vector<N>* of_groups;
  Vector<N>* of_images;
  const Progress* progress;

  EPILOOM_HD void operator()(int image) const {
    Vector<N> spread = links.to_image(image, of_groups);
    if (progress != nullptr && progress->steps > 0)
      spread.add(progress->momentum, of_images[image]);
    of_images[image] = spread;
  }
};

/// A row of the product from the chunks that `MultiplyChunks` left.
template <int N>
struct ImplicitRows {
  const Index* chunk_offsets;
  const Vector<N>* of_chunks;
  const PriorTerm* priors;

  EPILOOM_HD Vector<N> operator()(int thread, int image, const Vector<N>* of_images) const {
    Vector<N> sum = sum_rows<N>(thread, chunk_offsets[image], chunk_offsets[image + 1],
                                [&](int chunk, int row) { return of_chunks[chunk][row]; });
    if (priors == nullptr) return sum;
    EPILOOM_FOR(row, 3) {
      EPILOOM_FOR(column, 3)
      sum[3 + row] += priors[image].information(row, column) * of_images[image][3 + column];
    }
    return sum;
  }
};

/// A row of the product from the blocks.
template <int N>
struct ExplicitRows {
  const Index* row_offsets;
  const RowEntry* entries;
  const Block<N>* blocks;
  const Triangle<N>* diagonal_blocks;

  EPILOOM_HD Vector<N> operator()(int thread, int image, const Vector<N>* of_images) const {
    Vector<N> sum = sum_rows<N>(thread, 0, 1, [&](int, int row) {
      float product = 0;
      EPILOOM_FOR(column, N)
      product += diagonal_blocks[image](row, column) * of_images[image][column];
      return product;
    });
    sum.add(1, sum_rows<N>(thread, row_offsets[image], row_offsets[image + 1], [&](int i, int row) {
              const RowEntry entry = entries[i];
              const bool transposed = entry.block_and_side % 2 == 1;
              const float* values =
                  &blocks[entry.block_and_side / 2].values[0][0] + (transposed ? row : row * N);
              const Vector<N> other = of_images[entry.column];
              float product = 0;
              EPILOOM_FOR(column, N)
              product += values[transposed ? column * N : column] * other[column];
              return product;
            }));
    return sum;
  }
};

/// Ends the product, and finds the step length. Task i is the image and the group i.
template <int N, class Rows>
struct MeasureDirection {
  Links links;
  Rows rows;
  PcgVectors<N> vectors;
  float forcing;  ///< It stops when a step gains less than this times the mean of those so far.
  int max_steps;
  Progress* progress;

  EPILOOM_HD Sums operator()(int thread, int i) const {
    Sums curvature;
    if (progress->is_solved) return curvature;
    if (i < links.group_count && thread == Team::kSize - 1) {
      Vector<N> direction = vectors.preconditioned[i];
      direction.add(progress->momentum, vectors.direction[i]);
      vectors.direction[i] = direction;
      EPILOOM_FOR(slot, N) curvature.first += vectors.damping[i][slot] * square(direction[slot]);
    }
    if (i >= links.image_count) return curvature;
    const Vector<N> product = rows(thread, i, vectors.image_direction);
    if (thread != 0) return curvature;
    vectors.image_product[i] = product;
    return {curvature.first + product.precise_dot(vectors.image_direction[i])};
  }
  EPILOOM_HD void finish(const Sums& sums) const {
    Progress& now = *progress;
    now.is_solved = now.is_solved || !(sums.first > 0);
    if (now.is_solved) return;
    now.step = float(now.residual / sums.first);
    const double gain = 0.5 * now.step * now.residual;
    now.camera_gain += gain;
    ++now.steps;
    now.is_last_step = now.steps >= max_steps || now.steps * gain < forcing * now.camera_gain;
  }
};

template <int N>
struct TakeStep {
  Links links;
  PcgVectors<N> vectors;
  Progress* progress;

  EPILOOM_HD Sums operator()(int thread, int group) const {
    if (progress->is_solved) return {};
    Vector<N> product = links.to_group(thread, group, vectors.image_product);
    if (thread != 0) return {};
    const float step = progress->step;
    const Vector<N> direction = vectors.direction[group];
    const InverseFactor<N> factor = vectors.factors[group];
    Vector<N> solution = vectors.solution[group];
    Vector<N> left = vectors.residual[group];
    EPILOOM_FOR(slot, N) product[slot] += vectors.damping[group][slot] * direction[slot];
    solution.add(step, direction);
    left.add(-step, product);
    vectors.solution[group] = solution;
    return {vectors.precondition(group, factor, left)};
  }
  EPILOOM_HD void finish(const Sums& sums) const {
    vectors.finish_preconditioning(*progress, sums.first);
  }
};

}  // namespace epiloom::bundle
