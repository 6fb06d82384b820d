#pragma once

#include <algorithm>

#include "epiloom/device.hpp"

namespace epiloom::adjusting {

/// One of the equal parts of a pass over a problem.
struct Share {
  int index;
  int count;

  /// Calls `body` with each of its indices in `list`.
  template <class List, class Body>
  void for_each(const List& list, const Body& body) const {
    const std::size_t end = list.size() * (index + 1) / count;
    for (std::size_t i = list.size() * index / count; i < end; ++i) body(i);
  }
};

/// It depends on the size alone, so that sums do not depend on the threads.
inline int share_count(std::size_t size) {
  return static_cast<int>(std::clamp<std::size_t>(size / 16'384, 1, 32));
}

template <class Body>
void for_each_share(const Device& device, int count, const Body& body) {
  device.parallel_for(count, [&](int index) { body(Share{index, count}); });
}

/// Calls `body` with each index of `list`, in parallel.
template <class List, class Body>
void for_each_index(const Device& device, const List& list, const Body& body) {
  for_each_share(device, share_count(list.size()),
                 [&](const Share& share) { share.for_each(list, body); });
}

}  // namespace epiloom::adjusting
