#pragma once

#include "epiloom/model.hpp"

namespace epiloom::metrics {

/// The errors that still count as right, as shares of the depth; the widest is first.
inline constexpr std::array kTolerances{0.01, 0.005, 0.001};

/// For each tolerance in turn: precision, recall and F1, in percent.
using Rates = std::array<double, 3 * kTolerances.size()>;

inline void set_rates(Rates& rates, std::size_t tolerance, double precision, double recall) {
  rates[3 * tolerance] = 100 * precision;
  rates[3 * tolerance + 1] = 100 * recall;
  rates[3 * tolerance + 2] = 200 * precision * recall / max(precision + recall, 1e-12);
}

/// A depth map in host memory, in its place in the world.
struct PlacedDepth {
  PlacedDepth(const Model& model, int view, Image<float> map)
      : depth(std::move(map)),
        camera(model.camera_of(view).pinhole(depth.width(), depth.height())),
        camera_from_world(model.views[view].camera_from_world) {}

  Vec3d lift(const Vec2d& pixel, double z) const {
    return camera_from_world.inverse() * Vec3d(z * camera.ray(pixel));
  }
  /// At the nearest pixel; 0 outside the map.
  double at(const Vec2d& pixel) const {
    const bool inside =
        pixel.x() >= 0 && pixel.y() >= 0 && pixel.x() < depth.width() && pixel.y() < depth.height();
    return inside ? depth.view()(int(pixel.x()), int(pixel.y())) : 0;
  }

  Image<float> depth;
  Pinhole<double> camera;
  Rigid3d camera_from_world;
};

/// Keeps the pixels that `count` of the `others` confirm within one pixel and 1% of the depth.
Image<float> confirmed_depth(const Stream& stream, const Camera& camera, const PlacedDepth& map,
                             const std::vector<PlacedDepth>& others, int count);
/// In percent of the true depth: NaN without truth, and infinite without an estimate. `estimate`
/// may be empty, or of another size.
Image<float> depth_errors(const Stream& stream, const Image<float>& truth,
                          const Image<float>& estimate);
Rates depth_rates(const Image<float>& errors);

Rates cloud_rates(const Device& device, const std::vector<PlacedDepth>& truths,
                  const std::vector<Vec3d>& cloud);

}  // namespace epiloom::metrics
