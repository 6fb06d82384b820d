#pragma once

#include "photo_file.hpp"

namespace epiloom::io {

struct CheckedPhoto {
  fs::path path;
  Key content;
  PhotoInfo info;
  std::string problem;  ///< Why it cannot be read.
};

/// Declares the photo as an input, and checks it unless an earlier run has. Thread-safe.
CheckedPhoto inspect_photo(Planner& planner, const fs::path& path);

/// Throws an `InputError` that lists the problems with some of `total` things, if there are any.
void refuse_unusable(const std::vector<std::string>& problems, std::size_t total,
                     std::string_view things);

}  // namespace epiloom::io
