#pragma once

#include <map>
#include <optional>
#include <vector>

#include "epiloom/files.hpp"

namespace epiloom::test {

/// A new, empty folder that goes with this object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

using Names = std::vector<std::string>;

/// The files below `folder`, hidden ones too, by their sorted relative names.
Names files_in(const fs::path& folder);

/// The hash of each file below `folder`, except `run.json`, the report and the engine's own.
using Snapshot = std::map<std::string, std::string>;
Snapshot snapshot(const fs::path& folder);
/// The files that only one has, or whose contents differ.
Names differences(const Snapshot& before, const Snapshot& after);

/// A sample of other programs' output, from `EPILOOM_SAMPLES` or else from `../shared/data/formats`
/// beside the source tree. None if it is absent, and then the running test is reported as skipped.
std::optional<fs::path> find_sample(const std::string& name);

}  // namespace epiloom::test
