#pragma once

#include <Eigen/Core>

#include "cameras.hpp"
#include "structure.hpp"

// A long, weak block bends almost freely, and block-Jacobi sees none of it. The coarse space lets
// each cluster of nearby captures turn, shift and scale as one, and change its intrinsics as one.
// A cluster's modes are an image's slots, with the pose in the world's frame, and then its scale.

namespace epiloom::bundle {

struct ClusterMember {
  float rotation[3][3];
  float offset[3];     ///< From the cluster's centre.
  std::uint32_t mask;  ///< The slots that take part.
  int cluster;
};

/// Blocks whose rows, and whose columns, have their modes in the same clusters. An entry is a
/// block's index, or on the diagonal an image's.
struct BlockBatch {
  Index begin, end;
  Index row_image, column_image;  ///< Of one of them.
  bool is_diagonal;
};

struct CoarseSpace {
  CoarseSpace(const Layout& layout, int slots, const std::vector<CaptureState>& captures,
              const std::vector<BlockRange>& blocks);

  /// Where an image's mode is among those of all clusters; -1 if it has none.
  int place(Index image, int mode) const;
  int size() const { return cluster_count * modes; }

  const Layout& layout;
  int modes;
  int cluster_count = 0;
  std::vector<ClusterMember> members;  ///< By group.
  std::vector<Index> member_offsets, groups_by_cluster;
  std::vector<BlockBatch> batches;
  std::vector<Index> batch_entries;
};

/// Leaves out the modes that nothing moves. False if rounding has left the matrix indefinite.
bool invert_coarse_matrix(const Device& device, Eigen::MatrixXd& matrix);

}  // namespace epiloom::bundle
