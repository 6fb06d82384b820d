#pragma once

#include "epiloom/bundle_solver.hpp"
#include "epiloom/items.hpp"
#include "index.hpp"

// The heavy kernels know only images, each with a vector of slots: its rotation (3), its centre
// (3), its intrinsics, and in the last three its velocity. The unknowns are groups, with vectors of
// the same slots: one for each capture, each sensor and each shared camera. An image's change is
// the sum of its groups' changes, with the poses mapped through its rig.

namespace epiloom::bundle {

inline constexpr int kPoseSlots = 6;
inline constexpr int kRadialSlots = 9;
inline constexpr int kNoGroup = -1;

enum Link : std::uint8_t { kCaptureLink, kSensorLink, kCameraLink, kLinksPerImage };

struct ImageLinks {
  alignas(16) int groups[kLinksPerImage];
  int prior = -1;
};

struct CameraSlots {
  int group = kNoGroup;
  std::int8_t parameters[16];  ///< Which one each slot after the pose changes; -1 for none.
};

struct Layout {
  /// Whether all cameras are RADIAL or a part of it, with a global shutter and a fixed principal
  /// point.
  static bool is_radial(const SolverTask& task);
  /// Otherwise, how many slots an image needs.
  static int slots_needed(const SolverTask& task);

  Layout(const SolverTask& task, int slots);

  int group_count() const { return static_cast<int>(masks.size()); }
  int unknown_count() const;

  bool has_rigs = false;
  bool has_velocities = false;
  std::vector<std::uint32_t> masks;  ///< For each group, a bit for each of its free slots.
  std::vector<ImageLinks> images;
  std::vector<int> capture_groups, sensor_groups;
  std::vector<CameraSlots> cameras;
  std::vector<Index> link_offsets;  ///< By group.
  std::vector<Index> links;         ///< Each is an image times `kLinksPerImage`, plus a `Link`.
};

}  // namespace epiloom::bundle
