#pragma once

#include "epiloom/options.hpp"
#include "epiloom/stage.hpp"
#include "epiloom/stereo_collections.hpp"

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
  static Interface interface() {
    return {"stereo", {Port::of<StereoPairs>("pairs")}, {Port::of<DisparityMaps>("disparity")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const final;

  /// Runs on images in host or device memory; the map is in the stream's. Given `disparities` and
  /// images in the stream's memory, it neither copies nor waits. Throws `InputError`.
  DisparityMap run(const Stream& stream, const StereoPair& pair) const;
  /// The same over this range, whatever the options say.
  DisparityMap run(const Stream& stream, const StereoPair& pair, DisparityRange range) const;
  /// The range of the options, or else an estimate, which waits for the stream.
  DisparityRange range_for(const Stream& stream, const StereoPair& pair) const;

 protected:
  explicit StereoMatcher(const StereoOptions& options) : options_(options) {}

  /// The images are in the stream's memory, not empty, and alike in size and channels. The range
  /// may reach past their width. It need not wait for the stream.
  virtual DisparityMap match(const Stream& stream, const StereoPair& pair,
                             DisparityRange range) const = 0;
  /// Whether `match` fills `DisparityMap::confidence`.
  virtual bool gives_confidence() const { return false; }

 private:
  StereoOptions options_;
};

}  // namespace epiloom
