#pragma once

#include <functional>

#include "epiloom/options.hpp"

namespace epiloom::pages {

/// For the `data` of all previews of a page. As base64, with the rest, that stays under 20 MB.
inline constexpr std::size_t kPreviewBytes = 12'000'000;

/// Hands `sink` the page that shows `facts` and `previews`, piece by piece. `kind` is `report` or
/// `bench`. What passes the page's budgets is left out.
void write_page(std::string_view kind, const Json& facts, const Json& previews,
                const std::function<void(std::string_view)>& sink);

/// At most `most` of the indices below `count`, evenly spread from the first to the last.
inline std::vector<std::size_t> spread(std::size_t count, std::size_t most) {
  std::vector<std::size_t> indices(std::min(count, most));
  for (std::size_t i = 1; i < indices.size(); ++i)
    indices[i] = i * (count - 1) / (indices.size() - 1);
  return indices;
}

/// The samples that a page draws of a convergence curve.
inline constexpr std::size_t kCurveSamples = 200;

}  // namespace epiloom::pages
