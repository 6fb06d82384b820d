#pragma once

#include <cstdint>

#include "epiloom/racing.hpp"

// A union-find for the threads of a kernel. Its trees depend on the schedule; its sets do not.

namespace epiloom {

struct SetNode {
  std::uint32_t parent;  ///< Its own index for a root. Node 0 always stays one.
  std::uint32_t size;    ///< Of a root's set, in whatever the caller counts.
};

/// A stale parent is still an ancestor.
EPILOOM_HD std::uint32_t find_root(SetNode* nodes, std::uint32_t node) {
  for (;;) {
    const std::uint32_t parent = racing::load(nodes[node].parent);
    if (parent == node || parent == 0) return parent;
    const std::uint32_t grandparent = racing::load(nodes[parent].parent);
    if (grandparent == parent) return parent;
    racing::store(nodes[node].parent, grandparent);
    node = grandparent;
  }
}

/// The root with the lower hash stays, which keeps trees shallow and node 0 on top.
EPILOOM_HD void join_sets(SetNode* nodes, std::uint32_t a, std::uint32_t b) {
  constexpr std::uint32_t kHash = 0x9E3779B1;
  for (;;) {
    a = find_root(nodes, a);
    b = find_root(nodes, b);
    if (a == b) return;
    const std::uint32_t child = a * kHash > b * kHash ? a : b;
    b = child == a ? b : a;
    a = racing::replace(nodes[child].parent, child, b);
    if (a == child) return;
  }
}

}  // namespace epiloom
