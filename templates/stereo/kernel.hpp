#pragma once

#include "epiloom/stereo_pair.hpp"

/// Gives a pixel the disparity with the least sum of absolute differences in its window.
struct MatchWindow {
  epiloom::StereoImageView left, right;
  epiloom::DisparityRange range;
  int radius;
  epiloom::ImageView<float> disparity;

  EPILOOM_HD void operator()(int x, int y) const {
    using epiloom::clamp;
    int least = std::numeric_limits<int>::max();
    disparity(x, y) = epiloom::kNoDisparity;
    for (int d = range.first; d <= range.last(); ++d) {
      if (!disparity.contains(x - d, y)) continue;
      int cost = 0;
      for (int v = y - radius; v <= y + radius; ++v) {
        for (int u = x - radius; u <= x + radius; ++u) {
          const int row = clamp(v, 0, left.height - 1);
          cost += std::abs(left.grey(clamp(u, 0, left.width - 1), row) -
                           right.grey(clamp(u - d, 0, left.width - 1), row));
        }
      }
      if (cost < least) disparity(x, y) = float(d);
      least = epiloom::min(least, cost);
    }
  }
};
