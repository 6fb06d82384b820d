#include "bench_page.hpp"

#include <utility>

#include "page.hpp"

namespace epiloom {

std::string bench_page(const Json& report, const Json& previews) {
  constexpr std::size_t kSamplesOfAllCurves = 15'000;
  Json facts = report;
  std::size_t rows = 1;
  for (Json& input : facts["inputs"]) rows += input["alternatives"].size();
  const std::size_t samples =
      std::clamp<std::size_t>(kSamplesOfAllCurves / rows, 2, pages::kCurveSamples);
  for (Json& input : facts["inputs"]) {
    for (Json& row : input["alternatives"]) {
      if (!row.contains("convergence")) continue;
      const Json whole = std::exchange(row["convergence"], Json::array());
      for (const std::size_t i : pages::spread(whole.size(), samples)) {
        row["convergence"].push_back(whole[i]);
      }
    }
  }
  std::string page;
  pages::write_page("bench", facts, previews, [&](std::string_view text) { page += text; });
  return page;
}

}  // namespace epiloom
