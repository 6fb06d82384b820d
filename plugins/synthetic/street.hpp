#pragma once

#include "epiloom/geometry.hpp"
#include "epiloom/random.hpp"

namespace epiloom::synthetic {

struct Hit {
  double distance = INFINITY;  ///< In units of the ray's direction; infinite for the sky.
  Vec3d normal = Vec3d::Zero();
  Vec3f tint = Vec3f::Zero();  ///< The mean colour, from 0 to 255.
  float contrast = 0;          ///< Of its texture; 0 is blank.

  EPILOOM_HD bool is_sky() const { return distance == INFINITY; }
};

/// An endless street along x, in metres, with z up: the ground, and house fronts at y = 0 under a
/// sky. Each lot has a ball, a crate and two thin poles in front of its house, and a panel in its
/// wall. The panel is blank in even lots and faintly textured in odd ones.
class Street {
 public:
  static constexpr double kLotWidth = 4;

  /// Texture has detail down to `finest_m`.
  EPILOOM_HD Street(std::uint32_t seed, double finest_m) : seed_(seed), finest_m_(finest_m) {}

  /// For a ray from the road, at y < -3.
  EPILOOM_HD Hit cast(const Vec3d& origin, const Vec3d& direction) const {
    Ray ray{origin, direction, {}};
    if (!(direction.y() > 0.05)) return ray.hit;
    const double to_fronts = -origin.y() / direction.y();
    if (const double to_ground = -origin.z() / direction.z();
        to_ground > 0 && to_ground < to_fronts) {
      ray.keep(to_ground, Vec3d::UnitZ(), {150, 140, 120}, 1);
    }
    const int entered = lot_at(origin.x() + direction.x() * (-3 - origin.y()) / direction.y());
    const int left = lot_at(origin.x() + direction.x() * to_fronts);
    for (int lot = min(entered, left); lot <= max(entered, left); ++lot) cast_at_lot(lot, ray);
    return ray.hit;
  }

  EPILOOM_HD Vec3f color(const Vec3d& origin, const Vec3d& direction) const {
    const Hit hit = cast(origin, direction);
    if (hit.is_sky()) {
      return Vec3f(205, 222, 245) - float(direction.normalized().z()) * Vec3f(110, 70, 15);
    }
    const auto light = static_cast<float>(0.75 + 0.25 * hit.normal.dot(Vec3d(0.36, -0.48, 0.8)));
    return hit.tint * light * (1 + hit.contrast * texture(origin + hit.distance * direction));
  }

 private:
  struct Ray {
    Vec3d origin;
    Vec3d direction;
    Hit hit;

    EPILOOM_HD Vec3d at(double distance) const { return origin + distance * direction; }
    EPILOOM_HD void keep(double distance, const Vec3d& normal, const Vec3f& tint, float contrast) {
      if (distance > 0 && distance < hit.distance) hit = {distance, normal, tint, contrast};
    }
    /// A ball if `axes` is (1, 1, 1); an upright pole as high as `top` if it is (1, 1, 0).
    EPILOOM_HD void round(const Vec3d& centre, double radius, const Vec3d& axes, double top,
                          const Vec3f& tint, float contrast) {
      const Vec3d from = (origin - centre).cwiseProduct(axes);
      const Vec3d along = direction.cwiseProduct(axes);
      const double middle = -from.dot(along) / along.squaredNorm();
      const double gap = square(radius) - (from + middle * along).squaredNorm();
      if (gap < 0) return;
      const double distance = middle - sqrt(gap / along.squaredNorm());
      if (at(distance).z() <= top)
        keep(distance, (from + distance * along) / radius, tint, contrast);
    }
    EPILOOM_HD void box(const Vec3d& low, const Vec3d& high, const Vec3f& tint) {
      double enter = 0;
      double leave = INFINITY;
      Vec3d normal = Vec3d::Zero();
      for (int axis = 0; axis < 3; ++axis) {
        const double a = (low[axis] - origin[axis]) / direction[axis];
        const double b = (high[axis] - origin[axis]) / direction[axis];
        if (min(a, b) > enter) {
          enter = min(a, b);
          normal = Vec3d::Unit(axis) * (a < b ? -1 : 1);
        }
        leave = min(leave, max(a, b));
      }
      if (enter < leave) keep(enter, normal, tint, 1);
    }
  };

  EPILOOM_HD static int lot_at(double x) { return static_cast<int>(floor(x / kLotWidth)); }

  EPILOOM_HD void cast_at_lot(int lot, Ray& ray) const {
    Random random(seed_, lot);
    const auto between = [&](double low, double high) {
      return low + (high - low) * random.uniform();
    };
    const auto tint = [&] {
      Vec3f rgb;
      for (int i = 0; i < 3; ++i) rgb[i] = float(between(90, 200));
      return rgb;
    };
    const double start = lot * kLotWidth;

    const double to_front = -ray.origin.y() / ray.direction.y();
    const Vec3d front = ray.at(to_front);
    const double roof = between(2.9, 3.3) + 0.25 * (2 - fabs(front.x() - start - 2));
    const Vec3f wall = tint();
    if (lot_at(front.x()) == lot && front.z() < roof) {
      const bool in_panel = fabs(front.x() - start - 2) < 0.9 && fabs(front.z() - 2) < 0.55;
      const float panel_contrast = lot % 2 == 0 ? 0 : 0.04F;
      ray.keep(to_front, -Vec3d::UnitY(), in_panel ? Vec3f(225, 220, 205) : wall,
               in_panel ? panel_contrast : 1);
    }

    const double radius = between(0.45, 0.6);
    const double ball_x = start + between(0.7, 1.2);
    const Vec3d ball(ball_x, between(-2.2, -1.2), radius);
    ray.round(ball, radius, Vec3d::Ones(), INFINITY, tint(), 0.5F);
    const double crate_x = start + between(2.2, 2.8);
    const Vec3d corner(crate_x, between(-2, -1.2), 0);
    const double crate_height = between(0.6, 1);
    ray.box(corner, corner + Vec3d(0.9, 0.7, crate_height), tint());
    for (int pole = 0; pole < 2; ++pole) {
      const double pole_x = start + 0.3 + 3.1 * pole + between(0, 0.3);
      ray.round({pole_x, between(-2.6, -0.5), 0}, 0.035, {1, 1, 0}, 2.6, {70, 60, 60}, 1.5F);
    }
  }

  /// From -1 to 1, smooth between lattice points.
  EPILOOM_HD float value_noise(const Vec3d& point, int octave) const {
    const Vec3d cell(floor(point.x()), floor(point.y()), floor(point.z()));
    Vec3f blend = (point - cell).cast<float>();
    for (int axis = 0; axis < 3; ++axis) blend[axis] = square(blend[axis]) * (3 - 2 * blend[axis]);
    float sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
      float weight = 1;
      std::int64_t lattice = octave;
      for (int axis = 0; axis < 3; ++axis) {
        const int side = corner >> axis & 1;
        weight *= side == 1 ? blend[axis] : 1 - blend[axis];
        lattice = lattice * 7919 + static_cast<std::int64_t>(cell[axis]) + side;
      }
      sum += weight * Random(seed_, lattice).signed_uniform();
    }
    return sum;
  }

  EPILOOM_HD float texture(const Vec3d& point) const {
    float sum = 0;
    double wavelength_m = 0.5;
    for (int octave = 0; octave == 0 || wavelength_m >= finest_m_; ++octave, wavelength_m /= 2.3) {
      sum += 0.16F * value_noise(point / wavelength_m + Vec3d::Constant(0.37 * octave), octave);
    }
    return sum;
  }

  std::uint32_t seed_;
  double finest_m_;
};

}  // namespace epiloom::synthetic
