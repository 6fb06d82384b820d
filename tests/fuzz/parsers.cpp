#include "parsers.hpp"

#include <unistd.h>

#include <fstream>

namespace epiloom::fuzz {

std::map<std::string, Parser (*)()>& parsers() {
  static std::map<std::string, Parser (*)()> all;
  return all;
}

fs::path unpack_files(std::string_view input, const std::vector<std::string>& names) {
  static const struct Scratch {
    fs::path path = fs::temp_directory_path() / ("epiloom-fuzz-" + std::to_string(getpid()));
    ~Scratch() { fs::remove_all(path); }
  } kScratch;
  fs::remove_all(kScratch.path);
  for (const std::string& name : names) {
    const std::string_view content = input.substr(0, input.find(kNextFile));
    fs::create_directories((kScratch.path / name).parent_path());
    std::ofstream(kScratch.path / name) << content;
    input.remove_prefix(std::min(input.size(), content.size() + kNextFile.size()));
  }
  return kScratch.path;
}

}  // namespace epiloom::fuzz
