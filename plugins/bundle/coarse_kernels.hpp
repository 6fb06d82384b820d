#pragma once

#include "coarse_space.hpp"
#include "pcg_kernels.hpp"

namespace epiloom::bundle {

template <int N>
using Modes = Vector<N + 1>;

/// How a group changes with its cluster's modes.
template <int N>
EPILOOM_HD Vector<N> from_modes(const ClusterMember& member, const Modes<N>& modes) {
  const Vec3f turn(modes[0], modes[1], modes[2]);
  const Vec3f offset(member.offset[0], member.offset[1], member.offset[2]);
  const Vec3f swing = turn.cross(offset) + modes[N] * offset;
  Vector<N> change;
  EPILOOM_FOR(slot, N) change[slot] = modes[slot];
  EPILOOM_FOR(i, 3) {
    change[i] = -(member.rotation[i][0] * turn.x() + member.rotation[i][1] * turn.y() +
                  member.rotation[i][2] * turn.z());
    change[3 + i] += swing[i];
  }
  return change.masked(member.mask);
}

/// The transpose of `from_modes`.
template <int N>
EPILOOM_HD Modes<N> to_modes(const ClusterMember& member, const Vector<N>& vector) {
  const Vector<N> kept = vector.masked(member.mask);
  const Vec3f force(kept[3], kept[4], kept[5]);
  const Vec3f offset(member.offset[0], member.offset[1], member.offset[2]);
  const Vec3f torque = offset.cross(force);
  Modes<N> modes;
  EPILOOM_FOR(slot, N) modes[slot] = kept[slot];
  EPILOOM_FOR(i, 3)
  modes[i] = torque[i] - (member.rotation[0][i] * kept[0] + member.rotation[1][i] * kept[1] +
                          member.rotation[2][i] * kept[2]);
  modes[N] = offset.dot(force);
  return modes;
}

/// The damped reduced matrix between modes. A task is one column of the sum over one batch.
template <int N>
struct ProjectBlocks {
  Links links;
  const ClusterMember* members;
  const BlockBatch* batches;
  const Index* entries;
  const BlockRange* ranges;
  const Block<N>* blocks;
  const Triangle<N>* diagonal_blocks;
  const Vector<N>* curvatures;
  float damping;
  Modes<N>* columns;

  EPILOOM_HD void operator()(int thread, int task) const {
    const BlockBatch batch = batches[task / (N + 1)];
    Modes<N> unit;
    EPILOOM_FOR(mode, N + 1) unit[mode] = mode == task % (N + 1) ? 1 : 0;
    Modes<N> sum{};
    for (Index i = batch.begin + thread; i < batch.end; i += Team::kSize) {
      const Index entry = entries[i];
      Vector<N> change{};
      for_each_member(batch.is_diagonal ? entry : ranges[entry].column,
                      [&](Index link, const ClusterMember& member) {
                        change.add(1, links.mapped(link, from_modes<N>(member, unit), true));
                      });
      Vector<N> product{};
      EPILOOM_FOR(row, N) {
        for (int k = 0; k < N; ++k)
          product[row] +=
              (batch.is_diagonal ? diagonal_blocks[entry](row, k) : blocks[entry].values[row][k]) *
              change[k];
        if (batch.is_diagonal) product[row] += damping * curvatures[entry][row] * change[row];
      }
      for_each_member(batch.is_diagonal ? entry : ranges[entry].row,
                      [&](Index link, const ClusterMember& member) {
                        sum.add(1, to_modes(member, links.mapped(link, product, false)));
                      });
    }
    sum.sum_over_team();
    if (thread == 0) columns[task] = sum;
  }

  template <class Visit>
  EPILOOM_HD void for_each_member(Index image, const Visit& visit) const {
    for (Index link = 0; link < kLinksPerImage; ++link) {
      if (const int group = links.images[image].groups[link]; group != kNoGroup)
        visit(image * kLinksPerImage + link, members[group]);
    }
  }
};

template <int N>
struct RestrictResidual {
  const ClusterMember* members;
  const Index *member_offsets, *groups;
  const Vector<N>* residual;
  float* coarse_residual;
  const Progress* progress;

  EPILOOM_HD void operator()(int thread, int cluster) const {
    if (progress->is_solved) return;
    Modes<N> sum{};
    for (Index i = member_offsets[cluster] + thread; i < member_offsets[cluster + 1];
         i += Team::kSize)
      sum.add(1, to_modes(members[groups[i]], residual[groups[i]]));
    sum.sum_over_team();
    if (thread == 0) EPILOOM_FOR(mode, N + 1) coarse_residual[cluster * (N + 1) + mode] = sum[mode];
  }
};

/// Ends the preconditioning that `StartPcg` or `TakeStep` began. A task is a row.
struct SolveCoarse {
  int size;
  const double* inverse;
  const float* residual;
  float* solution;
  Progress* progress;

  EPILOOM_HD Sums operator()(int thread, int row) const {
    if (progress->is_solved) return {};
    double sum = 0;
    for (int column = thread; column < size; column += Team::kSize)
      sum += inverse[row * size + column] * residual[column];
    sum = Team::sum(sum);
    if (thread != 0) return {};
    solution[row] = float(sum);
    return {sum * residual[row]};
  }
  EPILOOM_HD void finish(const Sums& sums) const {
    progress->take_residual(progress->fine_residual + sums.first);
  }
};

template <int N>
struct AddCoarseSolution {
  const ClusterMember* members;
  const float* solution;
  Vector<N>* preconditioned;

  EPILOOM_HD void operator()(int group) const {
    const ClusterMember member = members[group];
    if (member.cluster < 0) return;
    Modes<N> modes;
    EPILOOM_FOR(mode, N + 1) modes[mode] = solution[member.cluster * (N + 1) + mode];
    preconditioned[group].add(1, from_modes<N>(member, modes));
  }
};

}  // namespace epiloom::bundle
