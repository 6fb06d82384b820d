#pragma once

#include <string_view>

#include "epiloom/model.hpp"

// The small text files that narrow a COLMAP run. Failures are `InputError`s that name the line.

namespace epiloom::io {

inline constexpr int kMaxSources = 512;

struct ViewList {
  std::vector<bool> listed;          ///< For each view.
  std::vector<std::string> unknown;  ///< Names that the model lacks.
};

/// A name on each line, as in an image list or `fusion.cfg`. At least one must be the model's.
ViewList parse_view_list(std::string_view text, const Model& model);

/// Sets the views' `sources` and `source_count` as a `patch-match.cfg` says. Returns, for each
/// view, whether the file names it.
std::vector<bool> apply_stereo_config(std::string_view text, Model& model);

/// The lowest x, y and z, then the highest.
Box parse_box(std::string_view text);

}  // namespace epiloom::io
