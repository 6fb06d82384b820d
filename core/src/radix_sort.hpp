#pragma once

#include "epiloom/device.hpp"

namespace epiloom {

/// `Stream::sort_by_key` on the CPU. `spare` has room for both.
void radix_sort(const Device& device, std::span<std::uint32_t> keys, std::uint32_t* values,
                int bits, std::uint32_t* spare);

}  // namespace epiloom
