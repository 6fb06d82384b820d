#pragma once

#include <string_view>

#include "epiloom/geometry.hpp"

namespace epiloom {

/// The rigid transform that 16 numbers give, row by row. Their rounding is taken out of the
/// rotation so that `anchor` lands where the numbers put it. Throws `InputError`.
Rigid3d parse_transform(std::string_view text, const Vec3d& anchor);

}  // namespace epiloom
