#include "installed.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace epiloom::cli::colmap {
namespace {

/// The programs that the command went to already. If it is back here, they are wrappers of ours.
constexpr const char* kTriedVariable = "EPILOOM_COLMAP_TRIED";

std::string variable_or(const char* name, const char* absent) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : absent;
}

}  // namespace

void pass_to_installed(std::vector<std::string> words) {
  namespace fs = std::filesystem;
  std::string name = "colmap";
  std::vector<char*> argv{name.data()};
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  std::fflush(nullptr);

  const std::string tried = variable_or(kTriedVariable, ":");
  std::istringstream folders(variable_or("PATH", ""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code absent;
    const fs::path program = fs::path(folder) / name;
    const std::string real = fs::canonical(program, absent);
    if (absent || fs::equivalent(real, "/proc/self/exe", absent) ||
        tried.find(':' + real + ':') != std::string::npos) {
      continue;
    }
    setenv(kTriedVariable, (tried + real + ':').c_str(), 1);
    execv(program.c_str(), argv.data());
  }
}

}  // namespace epiloom::cli::colmap
