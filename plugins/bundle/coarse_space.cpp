#include "coarse_space.hpp"

#include <Eigen/Cholesky>
#include <map>

namespace epiloom::bundle {
namespace {

constexpr int kCameraClusters = 4;  // Shared cameras beyond these share their modes.
constexpr Index kBlocksPerBatch = 256;

/// As many as the host can invert in the time of about a hundred steps.
int halvings_for(std::size_t captures) {
  return captures < 1024 ? 4 : captures < 8192 ? 5 : captures < 32768 ? 6 : 7;
}

/// Halves the captures along their longest extent, `halvings` times over.
void split(std::span<int> some, int halvings, const std::vector<CaptureState>& captures,
           CoarseSpace& space) {
  Eigen::AlignedBox3d box;
  for (const int capture : some) box.extend(captures[capture].placement.centre);
  if (halvings > 0 && some.size() > 1) {
    int axis = 0;
    box.sizes().maxCoeff(&axis);
    std::ranges::stable_sort(some, {},
                             [&](int capture) { return captures[capture].placement.centre[axis]; });
    split(some.first(some.size() / 2), halvings - 1, captures, space);
    return split(some.subspan(some.size() / 2), halvings - 1, captures, space);
  }
  for (const int capture : some) {
    const Placement<double>& placement = captures[capture].placement;
    ClusterMember& member = space.members[space.layout.capture_groups[capture]];
    member.cluster = space.cluster_count;
    for (int row = 0; row < 3; ++row) {
      member.offset[row] = float(placement.centre[row] - box.center()[row]);
      for (int column = 0; column < 3; ++column)
        member.rotation[row][column] = float(placement.from_world(row, column));
    }
  }
  ++space.cluster_count;
}

void assign_clusters(const std::vector<CaptureState>& captures, CoarseSpace& space) {
  const Layout& layout = space.layout;
  space.members.assign(layout.masks.size(), {.cluster = -1});
  std::vector<int> movable;
  for (int capture = 0; capture < std::ssize(captures); ++capture) {
    if (layout.capture_groups[capture] != kNoGroup) movable.push_back(capture);
  }
  split(movable, halvings_for(movable.size()), captures, space);
  int shared = 0;
  for (const CameraSlots& camera : layout.cameras) {
    if (camera.group == kNoGroup || space.members[camera.group].cluster >= 0) continue;
    space.members[camera.group].cluster = space.cluster_count + shared++ % kCameraClusters;
  }
  space.cluster_count += min(shared, kCameraClusters);

  const std::uint32_t all_but_velocity =
      (1U << (space.modes - (layout.has_velocities ? 4 : 1))) - 1;
  space.member_offsets.push_back(0);
  for (int cluster = 0; cluster < space.cluster_count; ++cluster) {
    for (Index group = 0; group < space.members.size(); ++group) {
      if (space.members[group].cluster != cluster) continue;
      space.members[group].mask = layout.masks[group] & all_but_velocity;
      space.groups_by_cluster.push_back(group);
    }
    space.member_offsets.push_back(static_cast<Index>(space.groups_by_cluster.size()));
  }
}

void batch_blocks(const std::vector<BlockRange>& blocks, CoarseSpace& space) {
  std::map<std::pair<int, int>, int> kinds;
  std::vector<int> kind_of;
  for (Index image = 0; image < space.layout.images.size(); ++image) {
    const std::pair places(space.place(image, 0), space.place(image, kPoseSlots));
    kind_of.push_back(kinds.emplace(places, kinds.size()).first->second);
  }
  for (const bool is_diagonal : {true, false}) {
    const auto images_of = [&](Index i) {
      return is_diagonal ? std::pair(i, i) : std::pair(blocks[i].row, blocks[i].column);
    };
    std::vector<std::vector<Index>> by_kinds(square(kinds.size()));
    for (Index i = 0; i < (is_diagonal ? kind_of.size() : blocks.size() - 1); ++i) {
      by_kinds[kind_of[images_of(i).first] * kinds.size() + kind_of[images_of(i).second]].push_back(
          i);
    }
    for (const std::vector<Index>& entries : by_kinds) {
      auto begin = static_cast<Index>(space.batch_entries.size());
      space.batch_entries.insert(space.batch_entries.end(), entries.begin(), entries.end());
      for (const auto end = static_cast<Index>(space.batch_entries.size()); begin < end;
           begin += kBlocksPerBatch) {
        const auto [row, column] = images_of(entries.front());
        space.batches.push_back(
            {begin, min(begin + kBlocksPerBatch, end), row, column, is_diagonal});
      }
    }
  }
}

}  // namespace

CoarseSpace::CoarseSpace(const Layout& layout, int slots, const std::vector<CaptureState>& captures,
                         const std::vector<BlockRange>& blocks)
    : layout(layout), modes(slots + 1) {
  assign_clusters(captures, *this);
  batch_blocks(blocks, *this);
}

int CoarseSpace::place(Index image, int mode) const {
  const auto& groups = layout.images[image].groups;
  const bool is_shared = mode >= kPoseSlots && mode < modes - 1 && groups[kCameraLink] != kNoGroup;
  const int group = groups[is_shared ? kCameraLink : kCaptureLink];
  return group == kNoGroup ? -1 : members[group].cluster * modes + mode;
}

bool invert_coarse_matrix(const Device& device, Eigen::MatrixXd& matrix) {
  constexpr int kColumnsAtOnce = 16;
  std::vector<int> moved;
  for (int i = 0; i < matrix.rows(); ++i) {
    if (matrix(i, i) > 0) moved.push_back(i);
  }
  Eigen::MatrixXd kept = matrix(moved, moved);
  kept.diagonal() *=
      1 + 1e-6;  // The gauge is free, so some modes have only rounding for stiffness.
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(kept);
  if (factor.info() != Eigen::Success) return false;
  const auto count = static_cast<int>(moved.size());
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(count, count);
  device.parallel_for(divide_up(count, kColumnsAtOnce), [&](int part) {
    const int first = part * kColumnsAtOnce;
    factor.solveInPlace(inverse.middleCols(first, min(kColumnsAtOnce, count - first)));
  });
  matrix.setZero();
  matrix(moved, moved) = inverse;
  return true;
}

}  // namespace epiloom::bundle
