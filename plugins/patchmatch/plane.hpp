#pragma once

#include "epiloom/image.hpp"

namespace epiloom::patchmatch {

/// A plane as one pixel sees it. Inverse depth is linear in the pixel coordinates, so moving a
/// plane to another pixel, or warping a patch by it, takes a few multiplications.
struct Plane {
  float inverse_depth;
  float per_x, per_y;  ///< Its change for each pixel.

  EPILOOM_HD float at(float dx, float dy) const { return inverse_depth + per_x * dx + per_y * dy; }
  EPILOOM_HD Plane moved(float dx, float dy) const { return {at(dx, dy), per_x, per_y}; }

  /// `ray` is the pixel's, with z = 1.
  EPILOOM_HD static Plane from(float inverse_depth, const Vec3f& normal, const Vec3f& ray, const Pinhole<float>& camera) {
    const float scale = inverse_depth / normal.dot(ray);
    return {inverse_depth, scale * normal.x() / camera.fx_px, scale * normal.y() / camera.fy_px};
  }
  /// Unit, and facing the camera.
  EPILOOM_HD Vec3f normal(const Vec3f& ray, const Pinhole<float>& camera) const {
    const float x = per_x * camera.fx_px / inverse_depth;
    const float y = per_y * camera.fy_px / inverse_depth;
    return -Vec3f(x, y, 1 - x * ray.x() - y * ray.y()).normalized();
  }
};

inline constexpr int kViewsPerPixel = 4;

/// The sources that a plane is matched in, best first. They travel with it from pixel to pixel.
struct alignas(8) ViewSet {
  static constexpr int kNone = 0xFFFF;

  std::uint64_t packed = ~std::uint64_t{0};

  EPILOOM_HD int operator[](int rank) const { return static_cast<int>(packed >> (16 * rank)) & kNone; }
  /// The last one drops out.
  EPILOOM_HD void insert(int rank, int source) {
    const std::uint64_t before = (std::uint64_t{1} << (16 * rank)) - 1;
    packed = (packed & before) | std::uint64_t(source) << (16 * rank) | (packed & ~before) << 16U;
  }
};

struct alignas(16) Estimate {
  Plane plane;
  std::uint16_t trust_code;
  std::uint16_t precision_code;

  EPILOOM_HD static Estimate from(const Plane& plane, float trust, float precision) {
    return {plane, static_cast<std::uint16_t>(clamp(trust, 0.F, 1.F) * 0xFFFF),
            static_cast<std::uint16_t>(clamp(precision * 512, 0.F, 65535.F))};
  }
  /// From 0 to 1: how well texture, here or nearby, bears the plane out.
  EPILOOM_HD float trust() const { return float(trust_code) * (1.F / 0xFFFF); }
  EPILOOM_HD float precision() const { return float(precision_code) * (1.F / 512); }
};

/// In one access; copied member by member it would take five.
template <class T>
EPILOOM_HD T load(const T& in_memory) {
#ifdef __CUDA_ARCH__
  uint4 words[sizeof(T) / sizeof(uint4)];
  EPILOOM_UNROLL
  for (unsigned i = 0; i < sizeof(T) / sizeof(uint4); ++i) words[i] = reinterpret_cast<const uint4*>(&in_memory)[i];
  T value;
  memcpy(&value, words, sizeof value);
  return value;
#else
  return in_memory;
#endif
}

}  // namespace epiloom::patchmatch
