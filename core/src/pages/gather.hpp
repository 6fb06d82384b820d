#pragma once

#include <cstring>

#include "epiloom/buffer.hpp"
#include "epiloom/host_device.hpp"

namespace epiloom::pages {

/// Copies one element from each cell of a coarser grid. `y` runs through the rows of all planes.
struct Gather {
  static constexpr unsigned kFractionBits = 24;

  const std::byte* from;
  std::uint64_t from_width;
  std::byte* to;
  std::uint64_t to_width;
  std::uint64_t cell_width;  ///< In fixed point, rounded down; like `cell_height`.
  std::uint64_t cell_height;
  std::uint64_t element_bytes;
  bool jitters;  ///< Anywhere in the cell and not its middle, lest a list in rows show stripes.

  EPILOOM_HD void operator()(int x, int y) const {
    std::uint32_t hash = static_cast<std::uint32_t>(x) * 0x9E3779B1U;
    hash = (hash ^ hash >> 15U) * 0x85EBCA6BU;
    const std::uint64_t first = x * cell_width >> kFractionBits;
    const std::uint64_t length = ((x + 1) * cell_width >> kFractionBits) - first;
    const std::uint64_t column = first + (jitters ? length * hash >> 32U : length / 2);
    const std::uint64_t row = (y * cell_height + cell_height / 2) >> kFractionBits;
    const std::byte* source = from + (row * from_width + column) * element_bytes;
    std::byte* target = to + (y * to_width + x) * element_bytes;
    std::uint64_t i = 0;  // Copies of a fixed size need no call.
    for (; i + 4 <= element_bytes; i += 4) memcpy(target + i, source + i, 4);
    if (element_bytes & 2U) memcpy(target + i, source + i, 2);
    if (element_bytes & 1U) target[element_bytes - 1] = source[element_bytes - 1];
  }
};

}  // namespace epiloom::pages
