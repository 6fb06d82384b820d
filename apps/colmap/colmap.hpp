#pragma once

#include <atomic>
#include <string>
#include <vector>

namespace epiloom::cli::colmap {

/// `words` follow the program's name in a COLMAP command line. What we lack replaces this process
/// with the installed `colmap`.
void run(const std::vector<std::string>& words, const std::atomic<bool>& interrupted);

}  // namespace epiloom::cli::colmap
