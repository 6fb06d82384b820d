#pragma once

#include "epiloom/image.hpp"
#include "warp.hpp"

namespace epiloom::views {

EPILOOM_HD Vec3f value_of(Color color) { return color.rgb(); }
EPILOOM_HD float value_of(std::uint8_t mask) { return mask; }

/// If the image `wraps`, its first column follows its last.
template <class Value, class Pixel>
EPILOOM_HD Value bilinear(ImageView<const Pixel> image, const Vec2f& pixel, bool wraps) {
  float x = pixel.x() - 0.5F;
  if (wraps && x < 0) x += float(image.width);
  x = clamp(x, 0.F, float(wraps ? image.width : image.width - 1));
  const float y = clamp(pixel.y() - 0.5F, 0.F, float(image.height - 1));
  const int left = min(static_cast<int>(x), image.width - 1);
  const int right = left + 1 < image.width ? left + 1 : 0;
  const auto top = static_cast<int>(y);
  const auto blend_row = [&](int row) -> Value {
    const Value first = value_of(image(left, row));
    return first + (x - float(left)) * (value_of(image(right, row)) - first);
  };
  const Value upper = blend_row(top);
  return upper + (y - float(top)) * (blend_row(min(top + 1, image.height - 1)) - upper);
}

/// The mean of `original` over a pixel of the view.
template <class Value, class Pixel>
EPILOOM_HD Value mean_over(ImageView<const Pixel> original, const Warp& warp, int x, int y,
                           Value sum) {
  const Lens<float>& lens = warp.sight.lens;
  const float step = 1.F / float(warp.samples_per_side);
  for (int j = 0; j < warp.samples_per_side; ++j) {
    for (int i = 0; i < warp.samples_per_side; ++i) {
      const Vec3f ray =
          warp.ray(float(x) + (float(i) + 0.5F) * step, float(y) + (float(j) + 0.5F) * step);
      sum +=
          bilinear<Value>(original, lens.project(ray), lens.model == CameraModel::equirectangular);
    }
  }
  return sum * square(step);
}

struct ResamplePhoto {
  ImageView<const Color> original;
  Warp warp;
  ImageView<Color> result;

  EPILOOM_HD void operator()(int x, int y) const {
    result(x, y) = warp.is_blank(x, y)
                       ? Color{}
                       : Color::from(mean_over<Vec3f>(original, warp, x, y, Vec3f::Zero()));
  }
};

/// Masks the pixels that are blank, or mostly masked in the original.
struct ResampleMask {
  ImageView<const std::uint8_t> original;  ///< May be empty.
  Warp warp;
  ImageView<std::uint8_t> result;

  EPILOOM_HD void operator()(int x, int y) const {
    const bool kept =
        !warp.is_blank(x, y) && (original.width == 0 || mean_over(original, warp, x, y, 0.F) > 128);
    result(x, y) = kept ? 255 : 0;
  }
};

}  // namespace epiloom::views
