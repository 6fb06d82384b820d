#pragma once

#include "eight.hpp"

// Exact neighbours in a complete tree of boxes over points in Morton order. Node n has the children
// 8 n + 1 to 8 n + 8, which are tested together.

namespace epiloom::icp {

inline constexpr int kMaxTreePoints = 100'000'000;
/// Where unused slots lie; its square is finite.
inline constexpr float kNowhere = 1e18F;

struct Leaf {
  Vector<kFan> x, y, z;

  EPILOOM_HD Vec3f at(int slot) const { return {x[slot], y[slot], z[slot]}; }
  EPILOOM_HD void set(int slot, const Vec3f& point) {
    x[slot] = point.x();
    y[slot] = point.y();
    z[slot] = point.z();
  }
  EPILOOM_HD Eight squared_distances(const Vec3f& to) const {
    Eight result;
    EPILOOM_FOR_EIGHT(i) result[i] = squared_length(x[i] - to.x(), y[i] - to.y(), z[i] - to.z());
    return result;
  }
  EPILOOM_HD static float squared_length(float x, float y, float z) {
    return x * x + y * y + z * z;
  }
};

struct Boxes {
  Leaf low, high;

  EPILOOM_HD Eight squared_distances(const Vec3f& to) const {
    Eight result;
    EPILOOM_FOR_EIGHT(i) {
      result[i] = Leaf::squared_length(clamp(to.x(), low.x[i], high.x[i]) - to.x(),
                                       clamp(to.y(), low.y[i], high.y[i]) - to.y(),
                                       clamp(to.z(), low.z[i], high.z[i]) - to.z());
    }
    return result;
  }
};

struct Search {
  Vec3f query;
  float clearance;  ///< No point but `nearest` is nearer to it.
  int nearest;      ///< Or -1.
};

struct Tree {
  Leaf* leaves;
  Boxes* nodes;
  int count;       ///< Of points.
  int first_leaf;  ///< Its number as a node.

  /// Without its memory.
  static Tree for_points(int count) {
    int first_leaf = 1;
    for (int room = kFan; room < divide_up(count, kFan); room *= kFan) first_leaf += room;
    return {nullptr, nullptr, count, first_leaf};
  }

  int node_count() const { return (first_leaf + leaf_count() - 2) / kFan + 1; }
  EPILOOM_HD int leaf_count() const { return divide_up(count, kFan); }
  EPILOOM_HD Vec3f point(int index) const { return leaves[index / kFan].at(index % kFan); }

  /// Calls `visit(leaf)` for each leaf within the square root of `bound`, which it may lower.
  template <class Visit>
  EPILOOM_HD void for_each_leaf(const Vec3f& centre, const float& bound, const Visit& visit) const {
    int node = 0;
    std::uint64_t open =
        nodes[0].squared_distances(centre).at_most(bound);  // A byte for each level.
    while (open != 0) {
      for (; (open & 0xFFU) == 0; open >>= unsigned{kFan}) node = (node - 1) / kFan;
      const int child = kFan * node + 1 + lowest_bit(static_cast<unsigned>(open));
      open &= open - 1;
      if (child >= first_leaf) {
        visit(child - first_leaf);
      } else {
        node = child;
        open = open << unsigned{kFan} | nodes[node].squared_distances(centre).at_most(bound);
      }
    }
  }

  /// A leaf that is near, found by always taking the nearest box.
  EPILOOM_HD int near_leaf(const Vec3f& centre) const {
    int node = 0;
    while (node < first_leaf) {
      const Eight distances = nodes[node].squared_distances(centre);
      node = kFan * node + 1 + lowest_bit(distances.at_most(least(distances)));
    }
    return node - first_leaf;
  }

  /// The point nearest to `query`, or -1 if none is within `max_distance`. `last` is what an
  /// earlier call left, or has all bits set; while the query stays near it, no search is needed.
  EPILOOM_HD int nearest(const Vec3f& query, float max_distance, Search& last) const {
    const auto distance_to = [&](int index) {
      return index < 0 ? kNowhere : (point(index) - query).norm();
    };
    Search found = last;
    float distance = distance_to(found.nearest);
    if (!(min(distance, max_distance) < found.clearance - (query - found.query).norm())) {
      constexpr float kLookAhead = 1.2F;
      last = found = search(query, kLookAhead * max_distance, found.nearest);
      distance = distance_to(found.nearest);
    }
    return distance <= max_distance ? found.nearest : -1;
  }

  EPILOOM_HD Search search(const Vec3f& query, float reach, int guess) const {
    float first = square(reach);
    float second = first;
    int nearest = -1;
    const auto search_leaf = [&](int leaf) {
      const Eight distances = leaves[leaf].squared_distances(query);
      if (distances.at_most(second) == 0) return;
      const float closest = least(distances);
      if (closest < first) {
        const int slot = lowest_bit(distances.at_most(closest));
        Eight others;
        EPILOOM_FOR_EIGHT(i) others[i] = i == slot ? first : distances[i];
        second = least(others);
        first = closest;
        nearest = leaf * kFan + slot;
      } else {
        second = closest;
      }
    };
    const int start = guess >= 0 ? guess / kFan : near_leaf(query);
    search_leaf(start);
    for_each_leaf(query, second, [&](int leaf) {
      if (leaf != start) search_leaf(leaf);
    });
    return {query, sqrtf(second), nearest};
  }
};

/// Makes the boxes of one level's nodes, an item for each child.
struct BoundChildren {
  Tree tree;
  int first_child;
  int children;

  EPILOOM_HD void operator()(int item) const {
    const int child = first_child + item;
    Vec3f low = Vec3f::Constant(float{kNowhere});
    Vec3f high = item < children ? Vec3f(-low) : low;
    if (item < children) {
      const bool is_leaf = child >= tree.first_leaf;
      const Leaf& lows = is_leaf ? tree.leaves[item] : tree.nodes[child].low;
      const Leaf& highs = is_leaf ? tree.leaves[item] : tree.nodes[child].high;
      EPILOOM_FOR(slot, kFan) {
        if (lows.x[slot] == kNowhere) continue;
        low = low.cwiseMin(lows.at(slot));
        high = high.cwiseMax(highs.at(slot));
      }
    }
    Boxes& boxes = tree.nodes[(child - 1) / kFan];
    boxes.low.set(item % kFan, low);
    boxes.high.set(item % kFan, high);
  }
};

/// Calls `run(items, kernel)` for each level, from the filled leaves up.
template <class Run>
void bound_nodes(const Tree& tree, const Run& run) {
  for (int first = tree.first_leaf, children = tree.leaf_count(); first > 0; first /= kFan) {
    const int parents = divide_up(children, kFan);
    run(parents * kFan, BoundChildren{tree, first, children});
    children = parents;
  }
}

}  // namespace epiloom::icp
