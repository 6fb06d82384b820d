#pragma once

#include "epiloom/options.hpp"
#include "epiloom/stage.hpp"
#include "epiloom/stereo_pair.hpp"

namespace epiloom {

/// What describes the problem, whichever matcher solves it.
struct StereoOptions {
  std::optional<int> disparities;
  std::optional<int> min_disparity;

  static auto fields() {
    using O = StereoOptions;
    return std::tuple{
        Field{"disparities", &O::disparities, 1, DisparityRange::kMaxCount,
              "How many disparities to search. Unset, the range is estimated from each pair."},
        Field{"min_disparity", &O::min_disparity, -65'500, 65'500,
              "The lowest disparity. Unset, it is 0 with `disparities`, and estimated without."}};
  }
};

/// Finds the disparities of a rectified pair.
class StereoMatcher : public Stage {
 public:
  static Interface interface() { return {"stereo", {}, {}}; }

  Ports plan(Planner&, const Ports&) const final { return {}; }

  /// Runs on data in memory.
  DisparityMap run(const Stream& stream, const StereoPair& pair) const {
    return match(stream, pair, {options_.min_disparity.value_or(0), options_.disparities.value_or(64)});
  }

 protected:
  explicit StereoMatcher(const StereoOptions& options) : options_(options) {}

  /// The images are in the stream's memory, not empty, and alike in size and channels. The range
  /// may reach past their width. It need not wait for the stream.
  virtual DisparityMap match(const Stream& stream, const StereoPair& pair,
                             DisparityRange range) const = 0;

 private:
  StereoOptions options_;
};

}  // namespace epiloom
