#include "epiloom/stereo_matcher.hpp"
#include "scenes/stereo.hpp"
#include "trial.hpp"

namespace epiloom::contract {

Findings try_stereo(const Stage& stage, const Interface& /*interface*/, const Device& device,
                    Input input) {
  StereoScene scene;
  if (input == Input::other) scene = {.shape = {131, 67}, .channels = 3, .seed = 2};
  if (input == Input::tiny) scene = {.shape = {3, 2}, .channels = 4, .slant_px = 0};
  const DisparityRange range{input == Input::other ? -5 : 2, 32};
  const SyntheticPair made = make_stereo_pair(scene);
  if (input == Input::flawed) {
    for (const StereoImage& image : {made.pair.left, made.pair.right}) {
      std::ranges::fill(image.pixels.bytes(), std::byte{128});
    }
  }

  const Stream stream(device);
  const DisparityMap map = static_cast<const StereoMatcher&>(stage).run(stream, made.pair, range);
  const Image<float> disparity = map.disparity.on_host(stream);
  const Image<std::uint8_t> confidence = map.confidence.on_host(stream);

  Findings found{.error = 1 - made.share_right(disparity)};
  if (!found.require_shape(disparity.shape() == scene.shape &&
                               (confidence.empty() || confidence.shape() == scene.shape),
                           "the map and the images differ in size")) {
    return found;
  }
  found.record(disparity.values());
  found.record(confidence.values());
  for (std::size_t i = 0; i < scene.shape.count(); ++i) {
    const double value = disparity.values()[i];
    if (value == kNoDisparity) {
      found.require_value(confidence.empty() || confidence.values()[i] == 0,
                          "a pixel without disparity has confidence");
    } else {
      found.require_value(value >= range.first - 1 && value <= range.last() + 1,
                          "a disparity is neither in the range nor kNoDisparity");
    }
  }
  return found;
}

}  // namespace epiloom::contract
