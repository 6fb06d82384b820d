#include "stereo.hpp"

#include "epiloom/stereo_matcher.hpp"
#include "stages.hpp"

namespace epiloom::test {

DisparityMap match_pair(const Device& device, const std::string& type, const Json& options,
                        const StereoPair& pair) {
  const Stream stream(device);
  const DisparityMap map = registry().create_as<StereoMatcher>(type, options)->run(stream, pair);
  return {map.disparity.on_host(stream), map.confidence.on_host(stream)};
}

}  // namespace epiloom::test
