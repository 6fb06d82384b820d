#pragma once

#include "epiloom/disjoint_sets.hpp"
#include "epiloom/small_math.hpp"
#include "winners.hpp"

// Finds the small regions of similar disparity: runs within rows, joined by a union-find.

namespace epiloom::stereo {

/// A run's label is 1 + the index of its first pixel.
using Label = std::uint32_t;

/// The root of every region that holds a run too long for a speckle, so that most runs need neither
/// joining nor counting.
inline constexpr Label kLargeRegion = 0;

/// No run crosses a multiple of this column.
inline constexpr int kRunSpan = 256;

/// Its size is in pixels, and stops growing past the limit.
using Region = SetNode;

struct Regions {
  ImageView<const Fine> fine;
  ImageView<std::uint8_t> run_offsets;  ///< How far each pixel is from the start of its run.
  Region* regions;                      ///< By label.
  int max_step;                         ///< Between neighbours in a region.
  std::uint32_t max_pixels;             ///< Of a speckle.

  EPILOOM_HD bool are_alike(Fine a, Fine b) const {
    return (max(a, b) != kNoFine) & (abs(a - b) <= max_step);
  }
  EPILOOM_HD Label label_of(int x, int y) const {
    return Label(y * fine.width + x + 1 - run_offsets(x, y));
  }
  EPILOOM_HD Label root_of(Label label) const { return find_root(regions, label); }
  EPILOOM_HD void join(Label a, Label b) const { join_sets(regions, a, b); }
  EPILOOM_HD bool is_speckle(int x, int y) const {
    const Label root = root_of(label_of(x, y));
    return root != kLargeRegion && regions[root].size <= max_pixels;
  }
};

/// A team takes `kRunSpan` pixels of a row.
struct FindRuns : Regions {
  EPILOOM_HD void operator()(int thread, int task) const {
    const int spans = divide_up(fine.width, kRunSpan);
    const int y = task / spans;
    const int begin = task % spans * kRunSpan;
    const int end = min(begin + kRunSpan, fine.width);
    const Fine* row = &fine(0, y);
    if (task + thread == 0) regions[kLargeRegion].parent = kLargeRegion;
    int open_start = begin;
    for (int first = begin; first < end; first += Team::kSize) {
      const int x = min(first + thread, end - 1);
      const bool is_mine = first + thread < end;
      const unsigned starts = Team::vote(is_mine && x > begin && !are_alike(row[x - 1], row[x]));
      const auto last_start = [&](unsigned among) {
        return among == 0 ? open_start : first + bit_length(among) - 1;
      };
      const int start = last_start(starts & (~0U >> (31 - thread)));
      open_start = last_start(starts);
      if (!is_mine) continue;
      run_offsets(x, y) = static_cast<std::uint8_t>(x - start);
      if (row[x] == kNoFine || (x + 1 < end && are_alike(row[x], row[x + 1]))) continue;
      const Label label = y * fine.width + start + 1;
      regions[label] = {Label(x - start) >= max_pixels ? kLargeRegion : label, 0};
    }
  }
};

struct JoinRuns : Regions {
  EPILOOM_HD void operator()(int x, int y) const {
    const Fine own = fine(x, y);
    if (x % kRunSpan == 0 && x > 0 && are_alike(own, fine(x - 1, y)))
      join(label_of(x, y), label_of(x - 1, y));
    if (y == 0 || !are_alike(own, fine(x, y - 1))) return;
    const bool is_joined_on_the_left = run_offsets(x, y) > 0 && run_offsets(x, y - 1) > 0 &&
                                       are_alike(fine(x - 1, y), fine(x - 1, y - 1));
    if (!is_joined_on_the_left) join(label_of(x, y), label_of(x, y - 1));
  }
};

struct MeasureRegions : Regions {
  EPILOOM_HD void operator()(int x, int y) const {
    if (fine(x, y) == kNoFine || (x + 1 < fine.width && run_offsets(x + 1, y) > 0)) return;
    const Label root = root_of(label_of(x, y));
    if (root != kLargeRegion && racing::load(regions[root].size) <= max_pixels)
      racing::add(regions[root].size, run_offsets(x, y) + 1U);
  }
};

/// Writes the result without its speckles. An estimate that only the median gave has confidence 1.
struct Publish : Regions {
  ImageView<const Fine> checked;  ///< Framed.
  ImageView<float> disparity;
  ImageView<std::uint8_t> confidence;  ///< May be null.
  int first_disparity;

  EPILOOM_HD void operator()(int x, int y) const {
    const bool is_valid = fine(x, y) != kNoFine && (max_pixels == 0 || !is_speckle(x, y));
    const int steps = first_disparity * kFinePerPixel + fine(x, y);
    disparity(x, y) = is_valid ? static_cast<float>(steps) / kFinePerPixel : kNoDisparity;
    if (confidence.data == nullptr) return;
    const std::uint8_t own = checked(x + 1, y + 1) == kNoFine ? 0 : confidence(x, y);
    confidence(x, y) = is_valid ? max<std::uint8_t>(own, 1) : 0;
  }
};

}  // namespace epiloom::stereo
