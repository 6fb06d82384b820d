#pragma once

#include "epiloom/image.hpp"

// Turns a depth image of either kind into what the volume reads.

namespace epiloom::tsdf {

/// What one pixel saw.
struct alignas(16) Sample {
  float a, b, c;  ///< Not a vector, which a GPU would copy member by member.
  Color color;    ///< Its padding is the confidence: 0 where the depth is unknown.

  /// In the camera's frame, its product with a point of the surface is 1.
  EPILOOM_HD Vec3f plane() const { return {a, b, c}; }
  EPILOOM_HD int confidence() const { return color.padding; }
};

template <class Depth>
struct MakeSamples {
  /// A steeper step between pixels is an edge: the tangent of 85 degrees.
  static constexpr float kMaxSlope = 11.4F;
  static constexpr int kSpan = 2;  ///< Slopes are taken over this many pixels, against noise.

  Pinhole<float> camera;
  ImageView<const Depth> depth;
  float units_per_length;
  float min_inverse_depth;
  ImageView<const std::uint8_t> confidence;  ///< May be null, like `photo`.
  ImageView<const Color> photo;              ///< Of any size.
  ImageView<Sample> samples;

  /// 0 where unknown.
  EPILOOM_HD float inverse_depth(int x, int y) const {
    const auto value = float(depth.clamped(x, y));  // Unconditional, so that loads overlap.
    return depth.contains(x, y) && value > 0 ? units_per_length / value : 0;
  }

  /// Of the inverse depth, for each pixel along (dx, dy). NaN for a pixel with edges on both sides,
  /// such as an outlier or one that mixes two surfaces.
  EPILOOM_HD float slope(int x, int y, int dx, int dy, float focal_px) const {
    const float own = inverse_depth(x, y);
    const float limit = own * min(kMaxSlope * kSpan / focal_px, 0.5F);
    const float ahead = inverse_depth(x + kSpan * dx, y + kSpan * dy) - own;
    const float behind = own - inverse_depth(x - kSpan * dx, y - kSpan * dy);
    if (fabsf(ahead) > limit) return fabsf(behind) > limit ? NAN : behind / kSpan;
    if (fabsf(behind) > limit) return ahead / kSpan;
    // The harmonic mean stays near the gentler side, so a low step does not tilt its neighbours.
    return ahead * behind > 0 ? 2 * ahead * behind / (kSpan * (ahead + behind)) : 0;
  }

  EPILOOM_HD void operator()(int x, int y) const {
    const float own = inverse_depth(x, y);
    const Vec3f ray = camera.ray_through_centre(x, y);
    const float a = slope(x, y, 1, 0, camera.fx_px) * camera.fx_px;
    const float b = slope(x, y, 0, 1, camera.fy_px) * camera.fy_px;
    Sample sample{a, b, own - a * ray.x() - b * ray.y(), {}};
    if (own > min_inverse_depth && sample.plane().squaredNorm() < INFINITY) {
      if (photo.data != nullptr) {
        sample.color =
            photo.clamped(int((float(x) + 0.5F) * float(photo.width) / float(depth.width)),
                          int((float(y) + 0.5F) * float(photo.height) / float(depth.height)));
      }
      sample.color.padding = confidence.data == nullptr ? 255 : confidence(x, y);
    }
    samples(x, y) = sample;
  }
};

}  // namespace epiloom::tsdf
