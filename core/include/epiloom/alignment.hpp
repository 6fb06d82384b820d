#pragma once

#include <array>
#include <string_view>

#include "epiloom/geometry.hpp"

namespace epiloom {

/// Only `converged` is a good fit.
enum class FitStatus : std::uint8_t {
  converged,
  not_converged,       ///< It was still moving after the last iteration.
  degenerate,          ///< The geometry leaves a motion free, as a plane or a corridor does.
  too_little_overlap,  ///< Too few points found a match.
  poor_fit             ///< The surfaces that met do not agree.
};

constexpr std::string_view to_string(FitStatus status) {
  constexpr std::array kNames{"converged", "not_converged", "degenerate", "too_little_overlap",
                              "poor_fit"};
  return kNames[static_cast<std::size_t>(status)];
}

using Information = Eigen::Matrix<double, 6, 6, Eigen::DontAlign>;

/// What registration found.
struct Alignment {
  Rigid3d target_from_source;
  FitStatus status = FitStatus::too_little_overlap;
  int iterations = 0;
  double fitness = 0;  ///< The share of the source's points that are inliers.
  double rms = 0;      ///< Of the inliers' distances from the target's surface.
  /// From 0 to 1: how firmly the geometry holds its weakest motion, against its firmest.
  double constraint = 0;
  /// The inverse covariance of a small motion (rotation vector, translation) that follows
  /// `target_from_source`, along the target's axes and turning about `pivot`.
  Information information = Information::Zero();
  Vec3d pivot = Vec3d::Zero();  ///< In the target's frame.
};

}  // namespace epiloom
