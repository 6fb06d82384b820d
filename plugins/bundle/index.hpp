#pragma once

#include <cstdint>

namespace epiloom::bundle {

using Index = std::uint32_t;

}  // namespace epiloom::bundle
