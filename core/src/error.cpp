#include "epiloom/error.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace epiloom {
namespace {

/// Levenshtein distance, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& known) {
  name = name.substr(0, 200);
  const std::string opening = fmt::format("unknown {} \"{}\"", kind, name);
  if (known.empty()) return opening + "; there are none";
  const std::string& nearest = *std::ranges::min_element(
      known, {}, [&](const std::string& candidate) { return edit_distance(name, candidate); });
  if (2 * edit_distance(name, nearest) <= std::max(name.size(), nearest.size())) {
    return fmt::format("{}; did you mean \"{}\"?", opening, nearest);
  }
  return fmt::format("{}; choose from {}", opening, fmt::join(known, ", "));
}

}  // namespace epiloom
