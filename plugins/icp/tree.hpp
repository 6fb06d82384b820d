#pragma once

#include "epiloom/small_math.hpp"

// Exact neighbours in a complete tree of boxes over points in Morton order. Node n has the children
// 8 n + 1 to 8 n + 8, which are tested together.

#ifdef __CUDACC__
#define EPILOOM_EACH_CHILD(index, ...) EPILOOM_FOR(index, kFan)
#else
#define EPILOOM_PRAGMA(text) _Pragma(#text)
/// A loop over the children, in the lanes of a vector.
#define EPILOOM_EACH_CHILD(index, ...) \
  EPILOOM_PRAGMA(omp simd simdlen(8) __VA_ARGS__) for (int index = 0; index < kFan; ++index)
#endif

namespace epiloom::icp {

inline constexpr int kFan = 8;
inline constexpr int kMaxTreePoints = 1 << 27;
/// Where unused slots lie; its square is finite.
inline constexpr float kNowhere = 1e18F;

using Eight = Vector<kFan>;

EPILOOM_HD unsigned at_most(const Eight& values, float bound) {
  unsigned mask = 0;
  EPILOOM_EACH_CHILD(i, reduction(| : mask)) mask |= (values[i] <= bound ? 1U : 0U) << i;
  return mask;
}

struct Leaf {
  Eight x, y, z;

  EPILOOM_HD Vec3f at(int slot) const { return {x[slot], y[slot], z[slot]}; }
  EPILOOM_HD void set(int slot, const Vec3f& point) {
    x[slot] = point.x();
    y[slot] = point.y();
    z[slot] = point.z();
  }
  EPILOOM_HD Eight squared_distances(const Vec3f& to) const {
    Eight result;
    EPILOOM_EACH_CHILD(i) result[i] = squared_length(x[i] - to.x(), y[i] - to.y(), z[i] - to.z());
    return result;
  }
  EPILOOM_HD static float squared_length(float x, float y, float z) { return x * x + y * y + z * z; }
};

struct Boxes {
  Leaf low, high;

  EPILOOM_HD Eight squared_distances(const Vec3f& to) const {
    Eight result;
    EPILOOM_EACH_CHILD(i) {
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

  EPILOOM_HD int leaf_count() const { return divide_up(count, kFan); }
  EPILOOM_HD Vec3f point(int index) const { return leaves[index / kFan].at(index % kFan); }

  /// Calls `visit(leaf)` for each leaf within the square root of `bound`, which it may lower.
  template <class Visit>
  EPILOOM_HD void for_each_leaf(const Vec3f& centre, const float& bound, const Visit& visit) const {
    int node = 0;
    std::uint64_t open = at_most(nodes[0].squared_distances(centre), bound);  // A byte for each level.
    while (open != 0) {
      for (; (open & 0xFFU) == 0; open >>= unsigned{kFan}) node = (node - 1) / kFan;
      const int child = kFan * node + 1 + lowest_bit(static_cast<unsigned>(open));
      open &= open - 1;
      if (child >= first_leaf) {
        visit(child - first_leaf);
      } else {
        node = child;
        open = open << unsigned{kFan} | at_most(nodes[node].squared_distances(centre), bound);
      }
    }
  }

  /// A leaf that is near, found by always taking the nearest box.
  EPILOOM_HD int near_leaf(const Vec3f& centre) const {
    int node = 0;
    while (node < first_leaf) {
      const Eight distances = nodes[node].squared_distances(centre);
      node = kFan * node + 1 + lowest_bit(at_most(distances, least(distances)));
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
      if (at_most(distances, second) == 0) return;
      EPILOOM_FOR(slot, kFan) {
        nearest = distances[slot] < first ? leaf * kFan + slot : nearest;
        second = min(second, max(first, distances[slot]));
        first = min(first, distances[slot]);
      }
    };
    const int start = guess >= 0 ? guess / kFan : near_leaf(query);
    search_leaf(start);
    for_each_leaf(query, second, [&](int leaf) {
      if (leaf != start) search_leaf(leaf);
    });
    return {query, sqrtf(second), nearest};
  }

  EPILOOM_HD static float least(const Eight& values) {
    return min(min(min(values[0], values[4]), min(values[1], values[5])),
               min(min(values[2], values[6]), min(values[3], values[7])));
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

}  // namespace epiloom::icp
