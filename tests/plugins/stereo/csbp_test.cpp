#include "epiloom/stereo_matcher.hpp"
#include "support/checks.hpp"
#include "support/plain_stereo.hpp"
#include "support/property.hpp"
#include "support/stages.hpp"
#include "support/stereo.hpp"

namespace epiloom::test {

BACKEND_TEST_CASE("csbp with every candidate is plain belief propagation", "[stereo][csbp]") {
  check_property(
      [&] {
        auto [pair, options] = any_matching_case(40);
        options.update({{"levels", 1},
                        {"candidates", 64},
                        {"subpixel", false},
                        {"iterations", any_int(0, 5)},
                        {"first_candidates", any_int(0, 1) == 0 ? "global" : "local"},
                        {"messages", any_int(0, 1) == 0 ? "int16" : "float"},
                        {"data_cap", any_int(5, 32)},
                        {"smoothness_step", any_int(0, 20)},
                        {"smoothness_cap", any_int(0, 80)},
                        {"smoothness_cap_drop", any_int(0, 5)},
                        {"smoothness_cap_at_edges", any_int(0, 30)}});
        RC_LOG() << options << ' ' << pair.left.width() << 'x' << pair.left.height();
        RC_ASSERT(std::ranges::equal(match_pair(device, "csbp", options, pair).disparity.values(),
                                     plain_belief_propagation(pair, options)));
      },
      40);
}

BACKEND_TEST_CASE("csbp gives the CPU's result with either kind of message", "[stereo][csbp]") {
  check_property(
      [&] {  // Whole-numbered options keep every sum exact.
        auto [pair, options] = any_matching_case(DisparityRange::kMaxCount);
        options.update({{"levels", any_int(1, 8)},
                        {"candidates", any_int(1, 11)},
                        {"first_candidates", any_int(0, 1) == 0 ? "global" : "local"},
                        {"cost", any_int(0, 1) == 0 ? "census" : "absolute_difference"}});
        const DisparityMap whole = match_pair(device, "csbp", options, pair);
        options["messages"] = "float";
        RC_ASSERT(
            std::ranges::equal(whole.disparity.values(),
                               match_pair(cpu_device(), "csbp", options, pair).disparity.values()));
      },
      40);
}

BACKEND_TEST_CASE("csbp finds the scene with each of its variants", "[stereo][csbp]") {
  Json options =
      GENERATE(Json{{"first_candidates", "local"}}, Json{{"messages", "float"}},
               Json{{"levels", 5}}, Json{{"cost", "absolute_difference"}}, Json{{"candidates", 3}},
               Json{{"data_weight", 0.07}, {"smoothness_step", 0.5}, {"smoothness_cap", 2.7}},
               Json{{"data_weight", 100},
                    {"data_cap", 255},
                    {"smoothness_step", 700},
                    {"smoothness_cap", 1000},
                    {"smoothness_cap_at_edges", 1000}});
  const int channels = GENERATE(1, 3);
  CAPTURE(options, channels);
  const SyntheticPair scene = make_stereo_pair({.channels = channels});
  options["disparities"] = 300;  // More than the first choice takes at once.
  options["min_disparity"] = -245;
  // The foreground's edges are a tenth of this small image.
  CHECK(scene.share_right(match_pair(device, "csbp", options, scene.pair).disparity) > 0.9);
}

BACKEND_TEST_CASE("csbp's memory does not grow with the range", "[stereo][csbp]") {
  const auto matcher = registry().create_as<StereoMatcher>("csbp");
  const StereoPair pair = make_stereo_pair().pair;
  const auto peak_bytes = [&](int count) {
    Stream stream(device);
    const auto meter = std::make_shared<MemoryMeter>();
    stream.set_meter(meter);
    matcher->run(stream, pair, {0, count});
    return meter->peak_bytes(stream.memory());
  };
  CHECK(peak_bytes(64) > 0);
  CHECK(peak_bytes(DisparityRange::kMaxCount) == peak_bytes(64));
}

}  // namespace epiloom::test
