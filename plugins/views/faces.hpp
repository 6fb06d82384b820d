#pragma once

#include <optional>
#include <vector>

#include "warp.hpp"

namespace epiloom::views {

/// All but `split` mean what they do in COLMAP.
struct Framing {
  std::optional<int> max_image_size;
  double blank_pixels;
  double min_scale, max_scale;
  Vec2d roi_min, roi_max;
  bool split;
};

/// A pinhole view that is drawn from each photo of a camera.
struct Face {
  Camera camera;
  Rotation face_from_photo = Rotation::Identity();
  std::string_view name;  ///< Empty unless the photo is split.
  Warp warp;
  bool is_the_photo = false;
};

/// One face for an ordinary lens, sized as COLMAP sizes it; those of a cube for a very wide one.
/// The first looks where the camera does. Throws `InputError`.
std::vector<Face> faces_of(const Camera& camera, const Framing& framing);

}  // namespace epiloom::views
