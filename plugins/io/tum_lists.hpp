#pragma once

#include <algorithm>
#include <cmath>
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
template <class Timed>
const Timed* nearest_in_time(const std::vector<Timed>& list, double seconds, double reach_seconds) {
  if (list.empty()) return nullptr;
  auto nearest = std::ranges::lower_bound(list, seconds, {}, &Timed::seconds);
  if (nearest == list.end() ||
      (nearest != list.begin() && seconds - nearest[-1].seconds <= nearest->seconds - seconds)) {
    --nearest;
  }
  return std::abs(nearest->seconds - seconds) <= reach_seconds ? &*nearest : nullptr;
}

}  // namespace epiloom::io
