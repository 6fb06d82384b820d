#include "folder.hpp"

#include <algorithm>
#include <cstdlib>

#include "skip.hpp"

namespace epiloom::test {

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "epiloom-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Names files_in(const fs::path& folder) {
  Names names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

Snapshot snapshot(const fs::path& folder) {
  Snapshot hashes;
  for (const std::string& name : files_in(folder)) {
    if (name == "run.json" || name == "report.html" || name.starts_with(".epiloom/")) continue;
    hashes[name] = hash_file(folder / name).hex();
  }
  return hashes;
}

Names differences(const Snapshot& before, const Snapshot& after) {
  Snapshot unmatched;
  std::ranges::set_symmetric_difference(before, after, std::inserter(unmatched, unmatched.end()));
  Names names;
  for (const auto& entry : unmatched) names.push_back(entry.first);
  return names;
}

std::optional<fs::path> find_sample(const std::string& name) {
  const char* folder = std::getenv("EPILOOM_SAMPLES");
  fs::path path =
      fs::path(folder != nullptr ? folder : EPILOOM_SOURCE_DIR "/../shared/data/formats") / name;
  if (std::error_code ignored; fs::exists(path, ignored)) return path;
  skip("no sample " + name + " in EPILOOM_SAMPLES");
  return std::nullopt;
}

}  // namespace epiloom::test
