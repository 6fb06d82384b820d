#pragma once

#include "epiloom/image.hpp"
#include "epiloom/lens.hpp"

namespace epiloom::views {

/// Redraws a photo as another camera at the same pose sees it.
struct Resample {
  ImageView<const Color> original;
  Lens<float> lens;
  ImageView<Color> result;
  Pinhole<float> pinhole;
  int samples_per_side;  ///< Over one when shrinking, so that no detail aliases.

  EPILOOM_HD Vec3f bilinear(const Vec2f& pixel) const {
    const float x = clamp(pixel.x() - 0.5F, 0.F, float(original.width - 1));
    const float y = clamp(pixel.y() - 0.5F, 0.F, float(original.height - 1));
    const auto left = static_cast<int>(x);
    const auto top = static_cast<int>(y);
    const auto blend_row = [&](int row) -> Vec3f {
      const Vec3f first = original.clamped(left, row).rgb();
      return first + (x - float(left)) * (original.clamped(left + 1, row).rgb() - first);
    };
    const Vec3f upper = blend_row(top);
    return upper + (y - float(top)) * (blend_row(top + 1) - upper);
  }

  EPILOOM_HD void operator()(int x, int y) const {
    const float step = 1.F / float(samples_per_side);
    Vec3f sum = Vec3f::Zero();
    for (int j = 0; j < samples_per_side; ++j) {
      for (int i = 0; i < samples_per_side; ++i) {
        const Vec2f pixel(float(x) + (float(i) + 0.5F) * step, float(y) + (float(j) + 0.5F) * step);
        sum += bilinear(lens.project(pinhole.ray(pixel)));
      }
    }
    result(x, y) = Color::from(sum * square(step));
  }
};

}  // namespace epiloom::views
