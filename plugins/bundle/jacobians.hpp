#pragma once

#include "cameras.hpp"
#include "dual.hpp"
#include "structure.hpp"

namespace epiloom::bundle {

/// Of one weighted residual, by its image's slots. That by its point is minus that by the centre.
template <int N>
struct Jacobian {
  Vector<N> rows[2];

  EPILOOM_HD Vector<3> by_point(int row) const {
    return {-rows[row][3], -rows[row][4], -rows[row][5]};
  }

  /// The pose's slots, from the derivative by the point in the camera's frame.
  template <class Rotation>
  EPILOOM_HD void set_pose(int row, const Vec3f& by_seen, const Vec3f& seen,
                           const Rotation& rotation) {
    const Vec3f by_turn = seen.cross(by_seen);
    EPILOOM_FOR(i, 3) {
      rows[row][i] = by_turn[i];
      rows[row][3 + i] = -(by_seen.x() * rotation(0, i) + by_seen.y() * rotation(1, i) +
                           by_seen.z() * rotation(2, i));
    }
  }
};

/// The common cameras' Jacobians are cheaper to compute again than to read.
struct RadialJacobians {
  static constexpr int kSlots = kRadialSlots;

  const RadialImage* images;
  const float*
      scales;  ///< The root of each observation's weight, its loss's included; may be null.

  EPILOOM_HD static Vec2d residual(const ExactImage& image, const Vec3d& point, Pixel pixel) {
    return reprojection_residual(CameraModel::radial, image.lens.parameters,
                                 in_camera<double>(image.placement, Vec3d::Zero(), 0, point),
                                 pixel.x, pixel.y);
  }

  using Camera = RadialImage;
  EPILOOM_HD Camera camera(Index image) const { return images[image]; }

  /// `point` is around the local origin.
  EPILOOM_HD Jacobian<kSlots> operator()(Index observation, const Camera& image,
                                         const Vector<3>& point) const {
    Vec3f seen = Vec3f::Zero();
    EPILOOM_FOR(row, 3) {
      EPILOOM_FOR(column, 3)
      seen[row] += image.rotation[row][column] * (point[column] - image.centre[column]);
    }
    const float scale = scales == nullptr ? 1 : scales[observation];
    const float inverse_z = 1 / seen.z();
    const float p[2] = {seen.x() * inverse_z, seen.y() * inverse_z};
    const float r2 = square(p[0]) + square(p[1]);
    const float gain = 1 + r2 * (image.k1 + r2 * image.k2);
    const float bend = 2 * image.k1 + 4 * image.k2 * r2;
    const float focal = scale * image.focal_px;
    Jacobian<kSlots> jacobian;
    EPILOOM_FOR(row, 2) {
      Vec3f by_seen(bend * p[row] * p[0], bend * p[row] * p[1], -p[row] * (gain + bend * r2));
      by_seen[row] += gain;
      jacobian.set_pose(row, by_seen * (focal * inverse_z), seen,
                        [&](int i, int j) { return image.rotation[i][j]; });
      jacobian.rows[row][6] = scale * gain * p[row];
      jacobian.rows[row][7] = focal * r2 * p[row];
      jacobian.rows[row][8] = focal * r2 * r2 * p[row];
    }
    return jacobian;
  }
};

EPILOOM_HD double row_time_s(const ExactImage& image, Pixel pixel) {
  return epiloom::row_time_s(image.readout_s, image.lens.height, pixel.y);
}

/// Those of any camera are computed once for each iteration.
template <int N>
struct StoredJacobians {
  static constexpr int kSlots = N;

  const Jacobian<N>* stored;

  EPILOOM_HD static Vec2d residual(const ExactImage& image, const Vec3d& point, Pixel pixel) {
    return reprojection_residual(
        image.lens.model, image.lens.parameters,
        in_camera(image.placement, image.velocity, row_time_s(image, pixel), point), pixel.x,
        pixel.y);
  }

  struct Camera {};
  EPILOOM_HD static Camera camera(Index /*image*/) { return {}; }

  EPILOOM_HD Jacobian<N> operator()(Index observation, Camera /*image*/,
                                    const Vector<3>& /*point*/) const {
    return stored[observation];
  }
};

/// By the point's coordinate `variable` if that is below 3, and else by parameter `variable` - 3.
EPILOOM_HD Vec2f projection_slope(const LensState& lens, const Vec3f& seen, int variable) {
  Dual parameters[16];
  EPILOOM_FOR(i, 16) parameters[i] = Dual(lens.parameters[i], variable == 3 + i ? 1.F : 0.F);
  Vec3<Dual> point;
  EPILOOM_FOR(i, 3) point[i] = Dual::of(seen[i], variable == i ? 1.F : 0.F);
  const Vec2<Dual> pixel = project(lens.model, parameters, point);
  return {pixel.x().slope, pixel.y().slope};
}

template <int N>
struct StoreJacobians {
  const Sighting* sightings;
  const Index* images;
  const Pixel* pixels;
  const float* scales;
  const BundleImage* described;
  const CameraSlots* cameras;
  const ExactImage* exact;
  const Vec3d* points;
  bool has_velocities;
  Jacobian<N>* stored;

  EPILOOM_HD void operator()(int index) const {
    const auto [observation, point] = sightings[index];
    const ExactImage& image = exact[images[observation]];
    const CameraSlots& slots = cameras[described[images[observation]].camera];
    const double time_s = row_time_s(image, pixels[observation]);
    const Vec3f seen =
        in_camera(image.placement, image.velocity, time_s, points[point]).template cast<float>();
    const float scale = scales == nullptr ? 1 : scales[observation];

    Vec2f slopes[3 + N - kPoseSlots];
    for (int i = 0; i < 3 + N - kPoseSlots; ++i) {
      const int variable = i < 3 ? i
                           : i - 3 < 16 && slots.parameters[i - 3] >= 0
                               ? 3 + slots.parameters[i - 3]
                               : -1;
      slopes[i] = variable < 0 ? Vec2f::Zero()
                               : Vec2f(scale * projection_slope(image.lens, seen, variable));
    }
    Jacobian<N> jacobian;
    EPILOOM_FOR(row, 2) {
      jacobian.set_pose(row, {slopes[0][row], slopes[1][row], slopes[2][row]}, seen,
                        [&](int i, int j) { return float(image.placement.from_world(i, j)); });
      EPILOOM_FOR(i, N - kPoseSlots) jacobian.rows[row][kPoseSlots + i] = slopes[3 + i][row];
      if (has_velocities)
        EPILOOM_FOR(i, 3) jacobian.rows[row][N - 3 + i] = float(time_s) * jacobian.rows[row][3 + i];
    }
    stored[observation] = jacobian;
  }
};

}  // namespace epiloom::bundle
