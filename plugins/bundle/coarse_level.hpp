#pragma once

#include "coarse_kernels.hpp"

namespace epiloom::bundle {

/// The coarse half of a two-level additive preconditioner.
template <int N>
class CoarseLevel {
 public:
  CoarseLevel(const Stream& stream, CoarseSpace space)
      : stream_(stream), space_(std::move(space)) {}

  bool is_ready() const { return inverse_.size() > 0; }

  /// `project` lacks what this class holds. If it fails, the matrix before it stays.
  void update(ProjectBlocks<N> project) {
    const List<Modes<N>> columns(stream_, batches_.size() * (N + 1));
    project.members = members_;
    project.batches = batches_;
    project.entries = batch_entries_;
    project.columns = columns;
    launch_teams(stream_, columns.size(), project);

    Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(space_.size(), space_.size());
    const std::vector<Modes<N>> sums = columns.download(stream_);
    for (int task = 0; task < columns.size(); ++task) {
      const BlockBatch& batch = space_.batches[task / (N + 1)];
      const int column = space_.place(batch.column_image, task % (N + 1));
      for (int mode = 0; mode <= N && column >= 0; ++mode) {
        const int row = space_.place(batch.row_image, mode);
        if (row < 0) continue;
        matrix(row, column) += sums[task][mode];
        if (!batch.is_diagonal) matrix.transpose()(row, column) += sums[task][mode];
      }
    }
    if (invert_coarse_matrix(stream_.device(), matrix))
      inverse_ = {stream_, std::vector(matrix.data(), matrix.data() + matrix.size())};
  }

  void apply(const PcgVectors<N>& vectors, Progress* progress, SumScratch::View scratch) const {
    launch_teams(stream_, space_.cluster_count,
                 RestrictResidual<N>{members_, member_offsets_, groups_, vectors.residual,
                                     residual_, progress});
    launch_teams(stream_, space_.size(),
                 SolveCoarse{space_.size(), inverse_, residual_, solution_, progress}, scratch);
    launch_items(stream_, members_.size(),
                 AddCoarseSolution<N>{members_, solution_, vectors.preconditioned});
  }

 private:
  const Stream& stream_;
  CoarseSpace space_;
  List<ClusterMember> members_{stream_, space_.members};
  List<Index> member_offsets_{stream_, space_.member_offsets};
  List<Index> groups_{stream_, space_.groups_by_cluster};
  List<BlockBatch> batches_{stream_, space_.batches};
  List<Index> batch_entries_{stream_, space_.batch_entries};
  List<float> residual_{stream_, std::vector<float>(space_.size())};
  List<float> solution_{stream_, std::vector<float>(space_.size())};
  List<double> inverse_;
};

}  // namespace epiloom::bundle
