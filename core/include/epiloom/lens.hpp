#pragma once

#include <algorithm>
#include <optional>

#include "epiloom/projection.hpp"

namespace epiloom {

/// A camera of any model, as a value for kernels.
template <class T>
struct Lens {
  CameraModel model;
  std::array<T, 16> parameters;  ///< As in `Camera`.

  EPILOOM_HD Vec2<T> project(const Vec3<T>& point) const {
    return epiloom::project<T>(model, parameters.data(), point);
  }
  /// The focal lengths and the principal point; for a panorama, those of its middle.
  Pinhole<T> pinhole() const {
    const auto& p = parameters;
    const int focals = focal_count(model);
    if (focals == 0) return {p[0] / T(radians(360)), p[1] / T(radians(180)), p[0] / 2, p[1] / 2};
    return {p[0], p[focals - 1], p[focals], p[focals + 1]};
  }
  bool distorts() const {
    const Vec3<T> aside(1, 0, 1);  // Fisheyes and panoramas bend it without any coefficient.
    return std::any_of(parameters.begin() + focal_count(model) + 2, parameters.end(),
                       [](T coefficient) { return coefficient != 0; }) ||
           project(aside) != pinhole().project(aside);
  }
  template <class U>
  Lens<U> cast() const {
    Lens<U> lens{model};
    std::copy(parameters.begin(), parameters.end(), lens.parameters.begin());
    return lens;
  }
};

/// The unit direction that `lens` shows at `pixel`, which may point behind it; none where a strong
/// distortion folds back.
std::optional<Vec3d> unproject(const Lens<double>& lens, const Vec2d& pixel);

}  // namespace epiloom
