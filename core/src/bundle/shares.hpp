#pragma once

#include <algorithm>
#include <ranges>

#include "epiloom/device.hpp"

namespace epiloom::adjusting {

/// One of the equal parts of a pass over a problem.
struct Share {
  int index;
  int count;

  /// Its indices in a list.
  template <class List>
  auto of(const List& list) const {
    return std::views::iota(list.size() * index / count, list.size() * (index + 1) / count);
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
  for_each_share(device, share_count(list.size()), [&](const Share& share) {
    for (const std::size_t index : share.of(list)) body(index);
  });
}

}  // namespace epiloom::adjusting
