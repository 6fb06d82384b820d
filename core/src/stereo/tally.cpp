#include "tally.hpp"

#include <fmt/format.h>

namespace epiloom::stereo_checks {
namespace {

constexpr double kMostAtEdge = 0.01;
constexpr double kMostAtZero = 0.1;  // The sky and the horizon belong there.
constexpr double kLeastValid = 0.6;

bool is_cut_off_below(const Tally& tally) {
  return tally.at_first > (tally.range.first == 0 ? kMostAtZero : kMostAtEdge) * tally.pixels;
}
bool is_cut_off_above(const Tally& tally) { return tally.at_last > kMostAtEdge * tally.pixels; }
bool is_sparse(const Tally& tally) { return tally.valid < kLeastValid * tally.pixels; }

}  // namespace

Tally tally_of(Task& task, const DisparityMap& map, DisparityRange range) {
  std::int64_t valid = 0;
  std::int64_t at_first = 0;
  std::int64_t at_last = 0;
  task.read(map.disparity.buffer(), [&](std::span<const std::byte> bytes) {
    for (const float disparity :
         std::span(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float))) {
      valid += disparity != kNoDisparity;
      at_first += disparity < float(range.first) + 0.5F;
      at_last += disparity != kNoDisparity && disparity > float(range.last()) - 0.5F;
    }
  });
  return {range, double(map.disparity.shape().count()), double(valid), double(at_first),
          double(at_last)};
}

void report(Task& task, const StereoPairs& pairs, const std::vector<Tally>& tallies,
            bool range_is_estimated) {
  Tally all;
  int first = INT_MAX;
  int last = INT_MIN;
  for (const Tally& tally : tallies) {
    all.pixels += tally.pixels;
    all.valid += tally.valid;
    all.at_first += tally.at_first;
    all.at_last += tally.at_last;
    first = min(first, tally.range.first);
    last = max(last, tally.range.last());
  }
  task.count("min_disparity", first);
  task.count("disparities", last - first + 1);
  task.count("valid_share", all.valid / all.pixels);
  task.count("range_edge_share", (all.at_first + all.at_last) / all.pixels);
  if (range_is_estimated) {
    task.note(fmt::format(
        "estimated disparities {} to {}{}; min_disparity={} and disparities={} would fix that "
        "range",
        first, last, tallies.size() > 1 ? ", of which each pair was given its own part" : "", first,
        last - first + 1));
  }

  const auto warn_of = [&](const auto& is_faulty, const auto& describe) {
    const auto example = std::ranges::find_if(tallies, is_faulty);
    if (example == tallies.end()) return;
    const std::string where =
        tallies.size() == 1
            ? ""
            : fmt::format(
                  "in {} of {} pairs, first in {}: ", std::ranges::count_if(tallies, is_faulty),
                  tallies.size(), pairs.frames[example - tallies.begin()].name);
    task.warn(where + describe(*example));
  };
  const auto at_edge = [](double share, int disparity, const char* advice) {
    return fmt::format("{:.0f}% of the pixels end at the edge of the range, at disparity {}; {}",
                       100 * share, disparity, advice);
  };
  warn_of(is_cut_off_below, [&](const Tally& tally) {
    return at_edge(tally.at_first / tally.pixels, tally.range.first,
                   "if the scene goes farther, lower min_disparity, which may be negative");
  });
  warn_of(is_cut_off_above, [&](const Tally& tally) {
    return at_edge(tally.at_last / tally.pixels, tally.range.last(),
                   "if the scene comes nearer, raise disparities");
  });
  warn_of(is_sparse, [&](const Tally& tally) {
    return fmt::format(
        "only {:.0f}% of the pixels have a disparity; a likely cause is {}. Others are swapped "
        "images, a blank scene, or disparities outside {} to {}",
        100 * tally.valid / tally.pixels,
        pairs.frames.front().rig ? "a calibration that no longer rectifies these cameras"
                                 : "that the pair is not rectified: give its calibration",
        tally.range.first, tally.range.last());
  });
}

}  // namespace epiloom::stereo_checks
