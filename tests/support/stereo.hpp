#pragma once

#include "backends.hpp"
#include "epiloom/collections.hpp"
#include "epiloom/options.hpp"
#include "epiloom/stereo_pair.hpp"

namespace epiloom::test {

/// Every matcher, for the tests that all must pass.
inline const std::vector<std::string> kMatcherTypes{"opencv_sgbm", "csbp", "sgm"};

/// A textured, slanted background behind a slanted rectangle in the middle of the left image.
struct StereoScene {
  Shape shape{240, 160};
  int channels = 1;
  std::uint32_t seed = 1;
  double background_px = 8;   ///< Its disparity at the centre of the left image.
  double foreground_px = 20;  ///< The same; larger than the background's.
  double slant_px = 4;        ///< By how much disparities change across the width, and the height.
  double foreground_side = 0.4;  ///< As a share of the image's; 0 for no foreground.
  double row_offset_px = 0;      ///< Of the right image, which is then not rectified.
  double noise = 1;              ///< The most grey levels that it adds or takes.
};

/// In host memory.
struct SyntheticPair {
  StereoPair pair;
  Image<float> truth;           ///< Exact, for every left pixel.
  Image<std::uint8_t> visible;  ///< 1 where the right image shows that point too.

  /// The share of the visible pixels whose disparity is valid and within `tolerance_px`.
  double share_right(const Image<float>& disparity, double tolerance_px = 1) const;
};

SyntheticPair make_stereo_pair(const StereoScene& scene = {});

/// Smooth noise from 0 to 255, with detail from 2 to 20 units.
double texture_at(std::uint32_t seed, double x, double y);

/// Runs a matcher in memory, and returns the map in host memory.
DisparityMap match_pair(const Device& device, const std::string& type, const Json& options,
                        const StereoPair& pair);

}  // namespace epiloom::test

/// A `BACKEND_TEST_CASE` whose body runs for each of `kMatcherTypes`, and has `type` and `device`.
#define MATCHER_TEST_CASE(name) EPILOOM_MATCHER_CASES(name, INTERNAL_CATCH_UNIQUE_NAME(matching))

#define EPILOOM_MATCHER_CASES(name, body)                          \
  static void body(const std::string&, const epiloom::Device&);    \
  BACKEND_TEST_CASE(name, "[stereo][matcher]") {                   \
    for (const std::string& type : epiloom::test::kMatcherTypes) { \
      CAPTURE(type);                                               \
      body(type, device);                                          \
    }                                                              \
  }                                                                \
  static void body(const std::string& type, const epiloom::Device& device)
