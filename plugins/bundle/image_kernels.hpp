#pragma once

#include "point_kernels.hpp"

// The kernels that build or apply the Schur complement S = U - W V⁻¹ Wᵀ, in the images' slots.

namespace epiloom::bundle {

/// What some of an image's observations add to the reduced system.
template <int N>
struct ImageTerms {
  Triangle<N> diagonal_block;
  Vector<N> curvature;  ///< The diagonal of U, which scales the damping.
  Vector<N> right_side;
};

template <int N>
struct Block {
  float values[N][N];
};

/// A CPU would wait for each point in turn; this asks for those that it will soon need.
template <class... T>
EPILOOM_HD void prefetch([[maybe_unused]] const T*... addresses) {
#ifndef __CUDA_ARCH__
  (__builtin_prefetch(addresses), ...);
#endif
}
EPILOOM_HD Index soon_after(Index i, Index end) { return min(i + 16, end - 1); }

/// Jp L⁻ᵀ. The product of two is how their residuals couple through the point.
struct Whitened {
  Vector<3> rows[2];

  template <int N>
  EPILOOM_HD Whitened(const Jacobian<N>& jacobian, const InverseFactor<3>& factor)
      : rows{factor.whiten(jacobian.by_point(0)), factor.whiten(jacobian.by_point(1))} {}
};

template <class Jacobians>
struct ReduceChunks {
  static constexpr int N = Jacobians::kSlots;

  PointData<Jacobians> data;
  const Chunk* chunks;
  const Sighting* sightings;
  const Pixel* residuals;
  ImageTerms<N>* terms;

  EPILOOM_HD void operator()(int thread, int task) const {
    const Chunk chunk = chunks[task];
    const auto camera = data.jacobians.camera(chunk.image);
    ImageTerms<N> sum{};
    for (Index i = chunk.begin + thread; i < chunk.end; i += Team::kSize) {
      const auto [observation, point] = sightings[i];
      const Sighting soon = sightings[soon_after(i, chunk.end)];
      prefetch(data.frames + soon.point, data.blocks + soon.point, residuals + soon.observation);
      const PointFrame frame = data.frames[point];
      const Pixel residual = residuals[observation];
      const Jacobian<N> jacobian = data.jacobians(observation, camera, frame.position);
      const Whitened whitened(jacobian, data.blocks[point].factor);
      EPILOOM_FOR(row, 2) {
        Vector<N> kept = jacobian.rows[row];
        EPILOOM_FOR(other, 2)
        kept.add(-whitened.rows[row].dot(whitened.rows[other]), jacobian.rows[other]);
        sum.diagonal_block.add_product(jacobian.rows[row], kept);
        sum.right_side.add(
            jacobian.by_point(row).dot(frame.solved) - (row == 0 ? residual.x : residual.y),
            jacobian.rows[row]);
        EPILOOM_FOR(slot, N) sum.curvature[slot] += square(jacobian.rows[row][slot]);
      }
    }
    sum.diagonal_block.packed.sum_over_team();
    sum.curvature.sum_over_team();
    sum.right_side.sum_over_team();
    if (thread == 0) terms[task] = sum;
  }
};

/// Adds up each image's chunks and its prior.
template <int N>
struct CollectImages {
  const Index* chunk_offsets;
  const ImageTerms<N>* terms;
  const PriorTerm* priors;
  Triangle<N>* diagonal_blocks;
  Vector<N>*curvatures, *right_sides;

  EPILOOM_HD void operator()(int thread, int image) const {
    const Index begin = chunk_offsets[image];
    const Index end = chunk_offsets[image + 1];
    const auto sum_of = [&](const auto& entry) {
      float sum = 0;
      for (Index chunk = begin; chunk < end; ++chunk) sum += entry(terms[chunk]);
      return sum;
    };
    for (int i = thread; i < Triangle<N>::kCount; i += Team::kSize) {
      diagonal_blocks[image].packed[i] =
          sum_of([i](const ImageTerms<N>& of) { return of.diagonal_block.packed[i]; });
    }
    for (int i = thread; i < N; i += Team::kSize) {
      curvatures[image][i] = sum_of([i](const ImageTerms<N>& of) { return of.curvature[i]; });
      right_sides[image][i] = sum_of([i](const ImageTerms<N>& of) { return of.right_side[i]; });
    }
    Team::share_writes();
    if (priors == nullptr || thread != 0) return;
    EPILOOM_FOR(row, 3) {
      EPILOOM_FOR(column, row + 1)
      diagonal_blocks[image](3 + row, 3 + column) += priors[image].information(row, column);
      curvatures[image][3 + row] += priors[image].information(row, row);
      right_sides[image][3 + row] -= priors[image].gradient[row];
    }
  }
};

/// The second half of an implicit product.
template <class Jacobians>
struct MultiplyChunks {
  static constexpr int N = Jacobians::kSlots;

  PointData<Jacobians> data;
  const Chunk* chunks;
  const Sighting* sightings;
  const Vector<N>* of_images;
  Vector<N>* of_chunks;
  const Progress* progress;

  EPILOOM_HD void operator()(int thread, int task) const {
    if (progress->is_solved) return;
    const Chunk chunk = chunks[task];
    const auto camera = data.jacobians.camera(chunk.image);
    const Vector<N> change = of_images[chunk.image];
    Vector<N> sum{};
    for (Index i = chunk.begin + thread; i < chunk.end; i += Team::kSize) {
      const auto [observation, point] = sightings[i];
      prefetch(data.frames + sightings[soon_after(i, chunk.end)].point);
      const PointFrame frame = data.frames[point];
      const Jacobian<N> jacobian = data.jacobians(observation, camera, frame.position);
      EPILOOM_FOR(row, 2)
      sum.add(jacobian.rows[row].dot(change) - jacobian.by_point(row).dot(frame.solved),
              jacobian.rows[row]);
    }
    sum.sum_over_team();
    if (thread == 0) of_chunks[task] = sum;
  }
};

/// The blocks of S that join two observations. A task is as many of a block's rows as fit in
/// registers.
template <class Jacobians>
struct BuildBlocks {
  static constexpr int N = Jacobians::kSlots;
  static constexpr int kRows = min(N, 81 / N);
  static constexpr int kTasksPerBlock = divide_up(N, kRows);

  PointData<Jacobians> data;
  const BlockRange* ranges;
  const Pair* pairs;
  Block<N>* blocks;

  EPILOOM_HD void operator()(int thread, int task) const {
    const int block = task / kTasksPerBlock;
    const int first_row = task % kTasksPerBlock * kRows;
    const auto row_camera = data.jacobians.camera(ranges[block].row);
    const auto column_camera = data.jacobians.camera(ranges[block].column);
    Vector<N> sums[kRows] = {};
    for (Index i = ranges[block].begin + thread, end = ranges[block + 1].begin; i < end;
         i += Team::kSize) {
      const Pair pair = pairs[i];
      const Index soon = pairs[soon_after(i, end)].point;
      prefetch(data.frames + soon, data.blocks + soon);
      const Vector<3> position = data.frames[pair.point].position;
      const InverseFactor<3> factor = data.blocks[pair.point].factor;
      const Jacobian<N> first = data.jacobians(pair.first, row_camera, position);
      const Jacobian<N> second = data.jacobians(pair.second, column_camera, position);
      const Whitened first_whitened(first, factor);
      const Whitened second_whitened(second, factor);
      EPILOOM_FOR(side, 2) {
        Vector<N> coupled{};
        EPILOOM_FOR(other, 2)
        coupled.add(-first_whitened.rows[side].dot(second_whitened.rows[other]),
                    second.rows[other]);
        EPILOOM_FOR(row, kRows)
        sums[row].add(first.rows[side][min(first_row + row, N - 1)], coupled);
      }
    }
    EPILOOM_FOR(row, kRows) {
      sums[row].sum_over_team();
      if (thread != 0 || first_row + row >= N) continue;
      EPILOOM_FOR(column, N) blocks[block].values[first_row + row][column] = sums[row][column];
    }
  }
};

}  // namespace epiloom::bundle
