#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "epiloom/files.hpp"

// Each parser of ours, as a function of bytes. The tests damage its seeds a little, and libFuzzer
// does so for as long as it is left to.

namespace epiloom::fuzz {

struct Parser {
  std::vector<std::string> seeds;  ///< Inputs that it accepts.
  /// May throw `InputError`, and nothing else.
  std::function<void(std::string_view)> parse;
};

/// By name. A file adds its own with `const bool kAdded = add_parser(...)`.
std::map<std::string, Parser (*)()>& parsers();
inline bool add_parser(const char* name, Parser (*make)()) {
  return parsers().emplace(name, make).second;
}

/// Stands between the files of an input that has several.
inline constexpr std::string_view kNextFile = "\n~~\n";
/// Writes an input's files under these names, in a folder of the process's own that it returns.
fs::path unpack_files(std::string_view input, const std::vector<std::string>& names);

}  // namespace epiloom::fuzz
