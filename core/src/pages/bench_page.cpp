#include "bench_page.hpp"

#include <utility>

#include "page.hpp"

namespace epiloom {

std::string bench_page(const Json& report, const Json& previews) {
  Json facts = report;
  for (Json& input : facts["inputs"]) {
    for (Json& row : input["alternatives"]) {
      if (!row.contains("convergence")) continue;
      const Json whole = std::exchange(row["convergence"], Json::array());
      for (const std::size_t i : pages::spread(whole.size(), pages::kCurveSamples)) {
        row["convergence"].push_back(whole[i]);
      }
    }
  }
  std::string page;
  pages::write_page("bench", facts, previews, [&](std::string_view text) { page += text; });
  return page;
}

}  // namespace epiloom
