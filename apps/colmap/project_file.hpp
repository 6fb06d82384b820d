#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace epiloom::cli::colmap {

struct Given {
  std::string flag;  ///< Without its dashes.
  std::string text;
};

/// The entries of an INI file, with their section as the flag's prefix.
std::vector<Given> read_project_file(const std::filesystem::path& path);

}  // namespace epiloom::cli::colmap
