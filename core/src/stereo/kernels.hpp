#pragma once

#include "epiloom/stereo_pair.hpp"

namespace epiloom::stereo_checks {

/// Averages the grey of each square of `factor` pixels a side.
struct Shrink {
  StereoImageView image;
  ImageView<std::uint8_t> small;
  int factor;

  EPILOOM_HD void operator()(int x, int y) const {
    const int width = min(factor, image.width - x * factor);
    const int height = min(factor, image.height - y * factor);
    int sum = width * height / 2;
    for (int j = 0; j < height; ++j) {
      for (int i = 0; i < width; ++i) sum += image.grey(x * factor + i, y * factor + j);
    }
    small(x, y) = static_cast<std::uint8_t>(sum / (width * height));
  }
};

/// Keeps the disparities at which the two windows have texture along their rows, and correlate.
struct Confirm {
  static constexpr int kRadius = 3;
  static constexpr int kTaps = square(2 * kRadius + 1);
  static constexpr float kLeastCorrelation = 0.7F;

  ImageView<const std::uint8_t> left;
  ImageView<const std::uint8_t> right;
  ImageView<const float> disparity;
  ImageView<float> confirmed;

  EPILOOM_HD static float slope(ImageView<const std::uint8_t> image, int x, int y) {
    return float(image.clamped(x + 1, y) - image.clamped(x - 1, y));
  }

  EPILOOM_HD bool holds(int x, int y) const {
    if (disparity(x, y) == kNoDisparity) return false;
    const int match_x = x - static_cast<int>(floorf(disparity(x, y) + 0.5F));
    if (!right.contains(match_x, y)) return false;
    float product = 0;
    float left_energy = kTaps;  // As much as rounding leaves in a blank window.
    float right_energy = kTaps;
    for (int j = -kRadius; j <= kRadius; ++j) {
      for (int i = -kRadius; i <= kRadius; ++i) {
        const float in_left = slope(left, x + i, y + j);
        const float in_right = slope(right, match_x + i, y + j);
        product += in_left * in_right;
        left_energy += square(in_left);
        right_energy += square(in_right);
      }
    }
    return product > kLeastCorrelation * sqrtf(left_energy * right_energy);
  }

  EPILOOM_HD void operator()(int x, int y) const {
    confirmed(x, y) = holds(x, y) ? disparity(x, y) : float(kNoDisparity);
  }
};

}  // namespace epiloom::stereo_checks
