#include "project_file.hpp"

#include <CLI/Config.hpp>

#include "epiloom/error.hpp"
#include "epiloom/files.hpp"

namespace epiloom::cli::colmap {

std::vector<Given> read_project_file(const fs::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::size_t kMaxBytes = std::size_t{1} << 20U;
  InputFile file(path);
  if (file.size() > kMaxBytes)
    throw InputError(path.string() + ": a project file is at most 1 MiB");
  std::string text = file.read();
  if (text.find('\0') != std::string::npos) throw InputError(path.string() + ": save it as UTF-8");
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::ranges::replace(text, '\r', '\n');

  CLI::ConfigBase format;
  format.arrayBounds('\n', '\n');  // No value is a list, whatever commas and spaces it has.
  std::istringstream lines(text);
  std::vector<Given> given;
  for (const CLI::ConfigItem& item : format.from_config(lines)) {
    if (!item.inputs.empty()) given.push_back({item.fullname(), item.inputs.back()});
  }
  return given;
}

}  // namespace epiloom::cli::colmap
