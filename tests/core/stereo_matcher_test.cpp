// What every matcher must do.

#include "epiloom/stereo_matcher.hpp"

#include "support/checks.hpp"
#include "support/property.hpp"
#include "support/stages.hpp"
#include "support/stereo.hpp"

namespace epiloom::test {
namespace {

// The rest lies along the foreground's outline and the image's edges.
constexpr double kLeastRight = 0.9;

Json range_options(int first, int count) {
  return {{"min_disparity", first}, {"disparities", count}};
}

/// Plans and runs the matcher on a sequence of these scenes.
JobStatus match_sequence(const Device& device, const std::string& type, const Json& options,
                         const std::vector<StereoScene>& scenes) {
  StageRunner runner(device);
  StereoPairs pairs;
  for (const StereoScene& scene : scenes) {
    pairs.frames.push_back({"frame" + std::to_string(pairs.frames.size()), scene.shape,
                            scene.channels, runner.hold(make_stereo_pair(scene).pair)});
  }
  runner.add(type, options, {{"pairs", pairs}});
  runner.job().run();
  return runner.job().status();
}

MATCHER_TEST_CASE("a matcher gives float pixels for 1, 3 and 4 channels") {
  for (const int channels : {1, 3, 4}) {
    CAPTURE(channels);
    const SyntheticPair made = make_stereo_pair({.shape = {237, 155}, .channels = channels});
    const DisparityMap map = match_pair(device, type, {{"disparities", 32}}, made.pair);
    CHECK(made.share_right(map.disparity) > kLeastRight);
    // Whole pixels would be within a quarter for only half of a slanted plane.
    CHECK(made.share_right(map.disparity, 0.25) > 0.6);
  }
}

MATCHER_TEST_CASE("a matcher finds negative disparities, and those above 256") {
  for (const auto& [background, first, count] :
       {std::tuple(-40, -50, 45), {-6, -16, 32}, {290, 0, 320}, {290, 277, 40}}) {
    CAPTURE(background, first, count);
    const SyntheticPair made = make_stereo_pair(
        {.shape = {900, 100}, .background_px = 1. * background, .foreground_px = background + 12.});
    const DisparityMap map = match_pair(device, type, range_options(first, count), made.pair);
    CHECK(made.share_right(map.disparity) > kLeastRight);
  }
}

MATCHER_TEST_CASE("a matcher is as right on 1920x1200 with 256 disparities") {
  const SyntheticPair made = make_stereo_pair(
      {.shape = {1920, 1200}, .background_px = 60, .foreground_px = 220, .slant_px = 30});
  const DisparityMap map = match_pair(device, type, {{"disparities", 256}}, made.pair);
  CHECK(made.share_right(map.disparity) > kLeastRight);
}

MATCHER_TEST_CASE("a matcher stays in its range, or gives the one invalid value, at any size") {
  const auto is_well_formed = [&](Shape shape, int channels, int first, int count) {
    const StereoPair pair =
        make_stereo_pair({.shape = shape, .channels = channels, .slant_px = 0}).pair;
    const Image<float> map = match_pair(device, type, range_options(first, count), pair).disparity;
    return map.shape() == shape && std::ranges::all_of(map.values(), [&](float value) {
             return value == kNoDisparity || (value >= first && value <= first + count - 1);
           });
  };
  for (const Shape shape : {Shape{1, 1}, {1, 9}, {9, 1}, {2, 2}, {33, 17}}) {
    for (const auto& [first, count] :
         {std::pair(0, 1), {0, 64}, {-700, 1500}, {0, 2048}, {65'500, 7}, {-65'500, 7}}) {
      CAPTURE(shape.width, shape.height, first, count);
      CHECK(is_well_formed(shape, 1, first, count));
    }
  }
  check_property(
      [&] {
        const Shape shape{any_int(1, 70), any_int(1, 40)};
        const int channels = std::array{1, 3, 4}[any_int(0, 2)];
        const int first = any_int(-90, 90);
        RC_ASSERT(is_well_formed(shape, channels, first, any_int(1, 150)));
      },
      40);
}

MATCHER_TEST_CASE("a range past the width does no harm") {
  const SyntheticPair made = make_stereo_pair({.shape = {150, 100}});
  const DisparityMap map = match_pair(device, type, {{"disparities", 400}}, made.pair);
  CHECK(made.share_right(map.disparity) > kLeastRight);
}

MATCHER_TEST_CASE("a matcher gives the same for images in host, pinned and device memory") {
  const StereoPair pair = make_stereo_pair().pair;
  const Json options{{"disparities", 32}};
  const Image<float> expected = match_pair(device, type, options, pair).disparity;
  const Stream stream(device);
  for (const bool pinned : {false, true}) {
    const auto placed = [&](const StereoImage& image) {
      const Buffer copy = pinned ? stream.allocate_pinned(image.pixels.shape, 1)
                                 : stream.allocate(image.pixels.shape, 1, stream.memory());
      stream.copy(image.pixels, copy);
      return StereoImage{copy};
    };
    const StereoPair copies{placed(pair.left), placed(pair.right)};
    stream.synchronize();
    const DisparityMap map =
        registry().create_as<StereoMatcher>(type, options)->run(stream, copies);
    CHECK(map.disparity.buffer().memory == stream.memory());
    CHECK(std::ranges::equal(map.disparity.on_host(stream).values(), expected.values()));
  }
}

MATCHER_TEST_CASE("a matcher refuses images that are no pair") {
  const StereoImage image = make_stereo_pair({.shape = {20, 10}}).pair.left;
  const auto refusal = [&](const StereoImage& right) {
    return REFUSAL(match_pair(device, type, Json::object(), {image, right}));
  };
  const auto other = [](Shape shape, int channels) {
    return make_stereo_pair({.shape = shape, .channels = channels}).pair.right;
  };
  CHECK_THAT(refusal({}), Has("the right image is empty"));
  CHECK_THAT(refusal(other({21, 10}, 1)), Has("the left is 20x10, the right 21x10"));
  CHECK_THAT(refusal(other({20, 10}, 3)), Has("the left has 1, the right 3"));
  CHECK_THAT(refusal(other({20, 10}, 2)), Has("1, 3 or 4 channels"));
  CHECK_THAT(REFUSAL(match_pair(device, type, {{"disparities", 2049}}, {image, image})),
             Has("from 1 to 2048"));
}

MATCHER_TEST_CASE("the estimated range holds the scene, and not much more") {
  for (const StereoScene& scene : {
           StereoScene{},
           {.shape = {640, 300}, .seed = 2, .background_px = -70, .foreground_px = -30},
           {.shape = {640, 300}, .channels = 3, .background_px = -20, .foreground_px = 35},
           // A near object that covers under 1% of the image.
           {.shape = {800, 500}, .foreground_px = 110, .foreground_side = 0.09, .noise = 4},
       }) {
    CAPTURE(scene.background_px, scene.foreground_px);
    const SyntheticPair made = make_stereo_pair(scene);
    const auto [lowest, highest] = std::ranges::minmax(made.truth.values());
    const DisparityRange range =
        registry().create_as<StereoMatcher>(type)->range_for(Stream(device), made.pair);
    CHECK(range.first <= lowest);
    CHECK(range.last() >= highest);
    CHECK(range.count <= 2 * (highest - lowest) + 32);  // The margins, and rounding up.
    CHECK(made.share_right(match_pair(device, type, Json::object(), made.pair).disparity) >
          kLeastRight);
  }
}

MATCHER_TEST_CASE("an estimate keeps a given minimum, and copes with nothing to match") {
  const auto range_for = [&](const Json& options, const StereoPair& pair) {
    return registry().create_as<StereoMatcher>(type, options)->range_for(Stream(device), pair);
  };
  const StereoPair pair = make_stereo_pair().pair;
  const DisparityRange from_minimum = range_for({{"min_disparity", -33}}, pair);
  CHECK(from_minimum.first == -33);
  CHECK(from_minimum.last() >= 22);

  const StereoImage unrelated = make_stereo_pair({.seed = 9}).pair.right;
  const StereoPair dot = make_stereo_pair({.shape = {1, 1}, .slant_px = 0}).pair;
  for (const StereoPair& hopeless : {StereoPair{pair.left, unrelated}, dot}) {
    const DisparityRange range = range_for(Json::object(), hopeless);
    CHECK(range.first == 0);
    CHECK(range.count <= 16 + hopeless.left.width() / 2);
  }
}

MATCHER_TEST_CASE("a matcher reports its range and valid share, and no warning for a good pair") {
  const JobStatus status = match_sequence(device, type, range_options(-3, 40), {{}, {.seed = 2}});
  const auto& metrics = status.stages.back().metrics;
  CHECK(metrics.at("min_disparity") == -3);
  CHECK(metrics.at("disparities") == 40);
  CHECK_THAT(metrics.at("valid_share"), WithinAbs(0.9, 0.1));  // A twentieth is hidden.
  CHECK(status.warnings.empty());
}

MATCHER_TEST_CASE("a matcher warns once when many pixels end at the edge of the range") {
  const StereoScene slope{.background_px = 12, .slant_px = 8, .foreground_side = 0};
  const StereoScene flat{.background_px = 12, .slant_px = 0, .foreground_side = 0};
  const JobStatus near = match_sequence(device, type, range_options(0, 16), {flat, slope, slope});
  REQUIRE(near.warnings.size() == 1);
  CHECK_THAT(near.warnings[0], Has("in 2 of 3 pairs, first in frame1") && Has("at disparity 15") &&
                                   Has("raise disparities"));
  const JobStatus far = match_sequence(device, type, range_options(9, 16), {slope});
  REQUIRE(far.warnings.size() == 1);
  CHECK_THAT(far.warnings[0], Has("at disparity 9") && Has("lower min_disparity"));
}

MATCHER_TEST_CASE("a matcher names rectification when rows are a few pixels apart") {
  const JobStatus status =
      match_sequence(device, type, {{"disparities", 64}}, {{.row_offset_px = 6}});
  CHECK(status.stages.back().metrics.at("valid_share") < 0.6);
  REQUIRE_FALSE(status.warnings.empty());
  CHECK_THAT(status.warnings.back(), Has("not rectified"));
}

TEST_CASE("opencv_sgbm has both modes, and estimates up to the left edge", "[stereo][opencv]") {
  const SyntheticPair made = make_stereo_pair();
  std::vector<Image<float>> maps;
  for (const char* mode : {"3way", "hh"}) {  // Without padding, over half would be missing.
    const Json options{{"disparities", 128}, {"mode", mode}};
    maps.push_back(match_pair(cpu_device(), "opencv_sgbm", options, made.pair).disparity);
    CHECK(made.share_right(maps.back()) > kLeastRight);
  }
  CHECK_FALSE(std::ranges::equal(maps[0].values(), maps[1].values()));
  CHECK_THAT(REFUSAL(registry().create("opencv_sgbm", {{"block_size", 4}})), Has("must be odd"));
}

}  // namespace
}  // namespace epiloom::test
