#pragma once

#include <optional>

#include "epiloom/stereo_matcher.hpp"

namespace epiloom::stereo_checks {

/// Has `matcher` search a small copy of the pair over a wide range, and spans the surfaces that it
/// finds. The images are in the stream's memory.
DisparityRange estimate_range(const StereoMatcher& matcher, const Stream& stream,
                              const StereoPair& pair, std::optional<int> first);

}  // namespace epiloom::stereo_checks
