#pragma once

#include "epiloom/options.hpp"

namespace epiloom {

/// `bench.html`, for the content of `bench.json`. `previews[INPUT][ALTERNATIVE]` is what
/// `Previews::take` gave for that row, and may be absent.
std::string bench_page(const Json& report, const Json& previews);

}  // namespace epiloom
