#pragma once

#include <string>
#include <vector>

namespace epiloom::cli::colmap {

/// Replaces this process with the first `colmap` on the `PATH` that does not lead back here.
/// Returns if there is none.
void pass_to_installed(std::vector<std::string> words);

}  // namespace epiloom::cli::colmap
