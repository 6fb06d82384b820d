#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>

#include "epiloom/files.hpp"
#include "point_table.hpp"

namespace epiloom::io {

/// Finds relative paths as people type them: exactly, or else in another letter case or with
/// backslashes, if only one fits.
template <class Value>
class NameIndex {
 public:
  void add(const std::string& name, const Value& value) {
    exact_.emplace(name, value);
    if (const auto [entry, is_new] = loose_.emplace(loosen(name), value); !is_new) {
      entry->second.reset();
    }
  }
  std::optional<Value> find(const std::string& name) const {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    const auto found = loose_.find(loosen(name));
    return found == loose_.end() ? std::nullopt : found->second;
  }

 private:
  static std::string loosen(std::string name) {
    std::ranges::replace(name, '\\', '/');
    return fs::path(lower_case(name)).lexically_normal();
  }

  std::unordered_map<std::string, Value> exact_;
  std::unordered_map<std::string, std::optional<Value>> loose_;
};

/// Adds what `folder / subfolder` holds, by its names from `folder`; nothing if it is absent.
inline void index_files(const fs::path& folder, const fs::path& subfolder,
                        NameIndex<fs::path>& index) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / subfolder, absent)) {
    index.add(subfolder / entry.path().filename(), entry.path());
  }
}

}  // namespace epiloom::io
