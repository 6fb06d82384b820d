#pragma once

#include <vector>

#include "epiloom/files.hpp"

namespace epiloom::io {

struct TimedFile {
  std::string timestamp;  ///< As written.
  double seconds = 0;
  fs::path path;
};

/// A list such as `depth.txt`, in order of time. Throws `InputError`.
std::vector<TimedFile> read_tum_list(const fs::path& path);
/// The entry nearest in time; null if none is within `reach_seconds`.
const TimedFile* nearest_in_time(const std::vector<TimedFile>& list, double seconds,
                                 double reach_seconds);

}  // namespace epiloom::io
