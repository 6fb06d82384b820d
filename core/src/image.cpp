#include "epiloom/image.hpp"

#include <fmt/format.h>

#include "epiloom/error.hpp"

namespace epiloom {

Shape checked_shape(std::uint64_t width, std::uint64_t height) {
  constexpr std::uint64_t kMaxSide = 65'500;
  constexpr std::uint64_t kMaxPixels = 500'000'000;
  if (min(width, height) == 0 || max(width, height) > kMaxSide || width * height > kMaxPixels) {
    throw InputError(
        fmt::format("the size {}x{} is outside the limits: 1 to {} pixels a side, {} in all", width,
                    height, kMaxSide, kMaxPixels));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace epiloom
