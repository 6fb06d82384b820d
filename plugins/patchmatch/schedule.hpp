#pragma once

#include <cstdint>
#include <vector>

#include "settings.hpp"

namespace epiloom::patchmatch {

enum class Quality : std::uint8_t { fast, standard, best };

/// The pyramid level at which the search of a photo with this longer side starts.
int top_level(int side_px);

/// From `top` down to level 0. The first pass is photometric; each later one also sees the depth
/// that the one before found for the sources.
std::vector<Pass> make_schedule(Quality quality, int top);

}  // namespace epiloom::patchmatch
