#pragma once

#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "epiloom/plugin.hpp"

// An array in an alternative is an axis: each combination of values is a row.

namespace epiloom::benchmarking {

inline constexpr std::size_t kMaxRows = 256;

/// An alternative's name, and its object from the file.
using Described = std::pair<std::string, Json>;

inline std::string as_typed(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

inline void refuse_too_many_rows(std::size_t count) {
  if (count > kMaxRows) throw InputError(fmt::format("a benchmark has at most {} rows", kMaxRows));
}

/// How deep its arrays go; 0 for any other value.
inline int nesting_of(const Json& value) {
  if (!value.is_array()) return 0;
  int deepest = 0;
  for (const Json& element : value) deepest = std::max(deepest, nesting_of(element));
  return 1 + deepest;
}

/// Whether the value has one more level of arrays than that option takes.
inline bool is_axis(const std::string& key, const Json& value, const StageType& type) {
  const auto option = std::ranges::find(type.options, key, &OptionInfo::name);
  const std::string kind = option == type.options.end() ? "" : option->type;
  return nesting_of(value) > (kind == "lists" ? 2 : kind == "list" ? 1 : 0);
}

/// Each row once for each of the values.
inline std::vector<Described> along_axis(const std::vector<Described>& rows, const std::string& key,
                                         const Json& values) {
  if (values.empty()) throw InputError(fmt::format("\"{}\" lists no value", key));
  refuse_too_many_rows(rows.size() * values.size());
  std::vector<Described> combined;
  for (const auto& [name, described] : rows) {
    for (const Json& value : values) {
      combined.emplace_back(fmt::format("{} {}={}", name, key, as_typed(value)), described);
      combined.back().second[key] = value;
    }
  }
  return combined;
}

}  // namespace epiloom::benchmarking
