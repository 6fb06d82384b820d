#pragma once

#include "epiloom/stereo_pair.hpp"

namespace epiloom::rig {

/// Samples an image bilinearly where a map says; black outside it. It blends in integers, so the
/// back ends agree.
struct Remap {
  static constexpr int kSteps = 256;

  StereoImageView original;
  ImageView<const Vec2f> map;
  std::uint8_t* result;

  EPILOOM_HD static int in_steps(float position, int size) {
    return static_cast<int>(rintf(clamp(position, 0.F, float(size - 1)) * kSteps));
  }

  EPILOOM_HD void operator()(int x, int y) const {
    const Vec2f at = map(x, y);
    const bool is_inside = at.x() > -1 && at.x() < float(original.width) && at.y() > -1 &&
                           at.y() < float(original.height);
    const int u = in_steps(at.x(), original.width);
    const int v = in_steps(at.y(), original.height);
    const auto blend = [](int first, int second, int steps) {
      return first * kSteps + (second - first) * (steps % kSteps);
    };
    std::uint8_t* out = result + (std::ptrdiff_t{y} * map.width + x) * original.channels;
    for (int channel = 0; channel < original.channels; ++channel) {
      const auto blend_row = [&](int row) {
        return blend(original.pixel(u / kSteps, row)[channel],
                     original.pixel((u + kSteps - 1) / kSteps, row)[channel], u);
      };
      const int sum = blend(blend_row(v / kSteps), blend_row((v + kSteps - 1) / kSteps), v);
      out[channel] = is_inside ? (sum + kSteps * kSteps / 2) / (kSteps * kSteps) : 0;
    }
  }
};

}  // namespace epiloom::rig
