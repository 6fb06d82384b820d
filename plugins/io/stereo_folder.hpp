#pragma once

#include <string>
#include <vector>

#include "epiloom/files.hpp"

namespace epiloom::io {

struct PairFiles {
  std::string name;  ///< Empty for a lone pair.
  fs::path left;
  fs::path right;
};

struct StereoFolder {
  std::vector<PairFiles> pairs;  ///< By name; at least one.
  std::vector<fs::path> unmatched;
};

/// Finds two images, or two folders of images, of these names in any case. Throws `InputError`.
StereoFolder find_pairs(const fs::path& folder, const std::string& left, const std::string& right);

/// Where a sequence keeps what a lone pair has at `path`: `a/b.c` becomes `a/b/FRAME.c`.
inline fs::path path_for_frame(const fs::path& path, const std::string& frame) {
  if (frame.empty()) return path;
  return path.parent_path() / path.stem() / (frame + path.extension().string());
}

}  // namespace epiloom::io
