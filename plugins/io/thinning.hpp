#pragma once

#include <span>
#include <vector>

#include "epiloom/geometry.hpp"

namespace epiloom::io {

/// The indices of `count` points, or of all if there are fewer, spread evenly through space however
/// dense the points are. The points are finite.
std::vector<std::size_t> choose_evenly(std::span<const Vec3f> points, std::size_t count);

}  // namespace epiloom::io
