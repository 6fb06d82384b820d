#pragma once

#include "epiloom/image.hpp"

namespace epiloom::restriction {

/// Copies a map, and clears the pixels that are masked or outside a box.
struct Restrict {
  ImageView<const float> depth, normals;
  ImageView<const std::uint8_t> confidence;  ///< May be empty.
  ImageView<const std::uint8_t> mask;        ///< Of any size, or empty.
  ImageView<float> kept_depth, kept_normals;
  ImageView<std::uint8_t> kept_confidence;
  bool has_box = false;
  Mat3f world_from_pixel;  ///< To the point at a depth of 1, from the camera's centre.
  Vec3f lowest, highest;   ///< From the camera's centre.

  EPILOOM_HD bool keeps(int x, int y) const {
    const float centre_x = float(x) + 0.5F;
    const float centre_y = float(y) + 0.5F;
    if (mask.width > 0 &&
        mask.clamped(static_cast<int>(centre_x * (float(mask.width) / float(depth.width))),
                     static_cast<int>(centre_y * (float(mask.height) / float(depth.height)))) == 0)
      return false;
    if (!has_box) return true;
    const Vec3f point = depth(x, y) * times(world_from_pixel, Vec3f(centre_x, centre_y, 1));
    for (int axis = 0; axis < 3; ++axis) {
      if (point[axis] < lowest[axis] || point[axis] > highest[axis]) return false;
    }
    return true;
  }

  EPILOOM_HD void operator()(int x, int y) const {
    const bool keep = keeps(x, y);
    kept_depth(x, y) = keep ? depth(x, y) : 0;
    store_vector(kept_normals, x, y, keep ? load_vector(normals, x, y) : Vec3f(0, 0, 0));
    if (confidence.width > 0) kept_confidence(x, y) = keep ? confidence(x, y) : 0;
  }
};

/// Copies planes, and clears them where the depth is unknown.
struct FollowDepth {
  ImageView<const float> depth;
  ImageView<const std::uint8_t> planes;
  ImageView<std::uint8_t> kept;
  int count;

  EPILOOM_HD void operator()(int x, int y) const {
    for (int i = 0; i < count; ++i) kept(x, y, i) = depth(x, y) > 0 ? planes(x, y, i) : 0;
  }
};

}  // namespace epiloom::restriction
