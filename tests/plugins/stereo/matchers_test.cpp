#include <future>

#include "epiloom/stereo_matcher.hpp"
#include "support/checks.hpp"
#include "support/stages.hpp"
#include "support/stereo.hpp"

namespace epiloom::test {

BACKEND_TEST_CASE("matchers with different options run at once as they do alone", "[stereo]") {
  const StereoPair pair = make_stereo_pair({.shape = {331, 207}, .channels = 3, .noise = 20}).pair;
  const std::vector<std::pair<std::string, Json>> matchers{
      {"csbp", {{"disparities", 32}}},
      {"csbp", {{"disparities", 77}, {"cost", "absolute_difference"}, {"smoothness_step", 3}}},
      {"sgm", {{"disparities", 32}}},
      {"sgm", {{"disparities", 150}, {"paths", 8}, {"p2", 200}}}};
  std::vector<DisparityMap> alone;
  alone.reserve(matchers.size());
  for (const auto& [type, options] : matchers)
    alone.push_back(match_pair(device, type, options, pair));
  CHECK(!std::ranges::equal(alone[0].disparity.values(), alone[1].disparity.values()));

  std::vector<std::future<bool>> agreements;
  for (std::size_t i = 0; i < matchers.size(); ++i) {
    agreements.push_back(std::async(std::launch::async, [&, i] {
      const auto matcher =
          registry().create_as<StereoMatcher>(matchers[i].first, matchers[i].second);
      const Stream stream(device);
      bool agrees = true;
      for (int repeat = 0; repeat < 8; ++repeat) {
        agrees &= std::ranges::equal(matcher->run(stream, pair).disparity.on_host(stream).values(),
                                     alone[i].disparity.values());
      }
      return agrees;
    }));
  }
  for (std::future<bool>& agreement : agreements) CHECK(agreement.get());
}

BACKEND_TEST_CASE("confidence is 0 just where a pixel is invalid, and falls with noise",
                  "[stereo]") {
  const std::string type = GENERATE("sgm", "csbp");
  const auto mean_confidence = [&](double noise) {
    const DisparityMap map = match_pair(device, type, {{"disparities", 32}, {"confidence", true}},
                                        make_stereo_pair({.noise = noise}).pair);
    CHECK(std::ranges::equal(map.disparity.values(), map.confidence.values(),
                             [](float disparity, int confidence) {
                               return (disparity == kNoDisparity) == (confidence == 0);
                             }));
    const auto values = map.confidence.values();
    return std::accumulate(values.begin(), values.end(), 0.0) /
           static_cast<double>(std::ssize(values) - std::ranges::count(values, 0));
  };
  CHECK(mean_confidence(30) < mean_confidence(1));
}

}  // namespace epiloom::test
