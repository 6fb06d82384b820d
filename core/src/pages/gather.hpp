#pragma once

#include <cstring>

#include "epiloom/buffer.hpp"
#include "epiloom/host_device.hpp"

namespace epiloom::pages {

/// Copies one element from each cell of a coarser grid. `y` runs through the rows of all planes.
struct Gather {
  const std::byte* from;
  std::int64_t from_width;
  std::int64_t from_height;
  std::byte* to;
  Shape to_shape;
  std::int64_t element_bytes;
  bool jitters;  ///< Anywhere in the cell and not its middle, lest a list in rows show stripes.

  EPILOOM_HD void operator()(int x, int y) const {
    const std::int64_t first = x * from_width / to_shape.width;
    const std::int64_t length = (x + 1) * from_width / to_shape.width - first;
    std::uint32_t hash = static_cast<std::uint32_t>(x) * 0x9E3779B1U;
    hash = (hash ^ hash >> 15U) * 0x85EBCA6BU;
    const std::int64_t column = first + (jitters ? length * hash >> 32U : length / 2);
    const std::int64_t row = (2 * y + 1) * from_height / (2 * std::int64_t{to_shape.height});
    memcpy(to + (std::int64_t{y} * to_shape.width + x) * element_bytes,
           from + (row * from_width + column) * element_bytes, element_bytes);
  }
};

}  // namespace epiloom::pages
