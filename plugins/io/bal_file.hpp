#pragma once

#include "epiloom/bundle_problem.hpp"
#include "epiloom/device.hpp"
#include "epiloom/files.hpp"

// The format of "Bundle Adjustment in the Large". Its camera looks along -z with y up; in memory it
// is RADIAL, with the principal point fixed at 0.

namespace epiloom::io {

inline constexpr std::size_t kBalCameraNumbers = 9;  ///< Angle-axis, translation, f, k1, k2.

/// Half a turn about x, between BAL's camera frame and ours, in either direction.
inline Rigid3d flip_bal_axes(const Rigid3d& pose) {
  const Rotation& q = pose.rotation;
  const Vec3d& t = pose.translation;
  return {Rotation(-q.x(), q.w(), -q.z(), q.y()), {t.x(), -t.y(), -t.z()}};
}

/// Throws `InputError`, naming the line.
BundleProblem parse_bal(const Device& device, std::string_view text);
/// A name that ends in `.bz2` is unpacked.
BundleProblem read_bal(const Device& device, const fs::path& path);

/// Hands over the text in order. `state` has a camera and a capture for each image.
void write_bal(const Device& device, const BundleState& state,
               std::span<const Observation> observations,
               const std::function<void(std::string_view)>& sink);

/// Throws `InputError`.
std::string unpack_bzip2(std::string packed);

}  // namespace epiloom::io
