#pragma once

#include "epiloom/files.hpp"
#include "epiloom/options.hpp"

// What pipeline and benchmark files share.

namespace epiloom {

inline constexpr int kConfigVersion = 1;

/// A file in `folder`, or else a built-in pipeline.
fs::path locate_pipeline(const std::string& name, const fs::path& folder);
/// A file, or else a built-in benchmark.
fs::path locate_benchmark(const std::string& name);

std::vector<std::string> keys_of(const Json& object);
void refuse_unknown_keys(const Json& object, const std::vector<std::string>& known);

/// Allows comments, and refuses repeated keys and deep nesting.
Json parse_strictly(const std::string& text);
/// An object with a `version`, and perhaps a `description` and some of `keys`.
Json parse_config(const std::string& text, const char* kind, std::vector<std::string> keys);

}  // namespace epiloom
