#pragma once

#include "winners.hpp"

namespace epiloom::stereo {

/// Drops the estimates whose right pixel was won at another disparity, and frames the rest with
/// copies of the edge pixels.
struct CheckLeftRight {
  WinnerSink winners;
  ImageView<Fine> framed;
  int max_difference;

  EPILOOM_HD void operator()(int column, int row) const {
    const int x = clamp(column - 1, 0, winners.fine.width - 1);
    const int y = clamp(row - 1, 0, winners.fine.height - 1);
    Fine fine = winners.fine(x, y);
    if (fine != kNoFine) {
      const int index = (fine + kFinePerPixel / 2) / kFinePerPixel;
      const int claimed = index_of(winners.claims(x - winners.range.first - index, y));
      if (abs(claimed - index) > max_difference) fine = kNoFine;
    }
    framed(column, row) = fine;
  }
};

/// The median of the estimates among 3x3 pixels, if most of them have one.
struct Median {
  ImageView<const Fine> framed;
  ImageView<Fine> filtered;
  Fine enabled;  ///< All bits or none, since a branch would keep the CPU from using vectors.

  EPILOOM_HD static Fine middle(Fine a, Fine b, Fine c) {
    return max(min(a, b), min(max(a, b), c));
  }

  EPILOOM_HD void operator()(int x, int y) const {
    Fine gaps = 0;
    const auto value = [&](Fine estimate) -> Fine {  // Gaps count as lowest and highest in turn.
      const Fine is_gap = estimate == kNoFine ? 1 : 0;
      gaps += is_gap;
      return estimate + (is_gap & gaps);
    };
    Fine highest_low = 0;
    Fine lowest_high = kNoFine;
    const auto sort_row = [&](int row) {
      const Fine a = value(framed(x, row));
      const Fine b = value(framed(x + 1, row));
      const Fine c = value(framed(x + 2, row));
      highest_low = max(highest_low, min(a, min(b, c)));
      lowest_high = min(lowest_high, max(a, max(b, c)));
      return middle(a, b, c);
    };
    const Fine upper = sort_row(y);
    const Fine own = sort_row(y + 1);
    const Fine lower = sort_row(y + 2);
    const Fine median = middle(highest_low, middle(upper, own, lower), lowest_high);
    const Fine supported = median | (gaps > 4 ? kNoFine : 0);
    filtered(x, y) = (supported & enabled) | (framed(x + 1, y + 1) & ~enabled);
  }
};

}  // namespace epiloom::stereo
