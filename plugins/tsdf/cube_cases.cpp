#include "cube_cases.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

namespace epiloom::tsdf {
namespace {

using EdgeCode = std::uint8_t;

EdgeCode edge_between(unsigned a, unsigned b) { return 8 * std::countr_zero(a ^ b) + (a & b); }

bool share_a_face(CubeEdge a, CubeEdge b) {
  const unsigned varying = 1U << a.axis() | 1U << b.axis() | (a.low() ^ b.low());
  return varying != 7;
}

/// For each crossed edge, the next one along the surface's outline. Going anticlockwise around a
/// face, the outline cuts off each run of inside corners, from where it starts to where it ends.
std::map<EdgeCode, EdgeCode> outline_of(unsigned inside) {
  std::map<EdgeCode, EdgeCode> next;
  for (unsigned face = 0; face < 6; ++face) {
    const unsigned axis = face / 2;
    const unsigned base = face % 2 << axis;
    const unsigned u = 1U << (axis + (base == 0 ? 2 : 1)) % 3;
    const unsigned v = 7 - (1U << axis) - u;
    const auto corner = [&](unsigned i) { return base + std::array{0U, u, u + v, v}[i % 4]; };
    const auto is_inside = [&](unsigned i) { return (inside >> corner(i) & 1U) != 0; };
    for (unsigned before = 0; before < 4; ++before) {
      if (is_inside(before) || !is_inside(before + 1)) continue;
      unsigned last = before + 1;
      while (is_inside(last + 1)) ++last;
      next[edge_between(corner(before), corner(before + 1))] =
          edge_between(corner(last), corner(last + 1));
    }
  }
  return next;
}

/// Fills each loop of the outline with a fan. No spoke lies in a face, where the next cube might
/// put one too.
CubeCase case_of(unsigned inside) {
  CubeCase result{};
  for (auto next = outline_of(inside); !next.empty();) {
    std::vector<CubeEdge> loop;
    for (EdgeCode edge = next.begin()->first; next.contains(edge);) {
      loop.push_back({edge});
      edge = next.extract(edge).mapped();
    }
    while (std::any_of(loop.begin() + 2, loop.end() - 1,
                       [&](CubeEdge edge) { return share_a_face(loop.front(), edge); })) {
      std::rotate(loop.begin(), loop.begin() + 1, loop.end());
    }
    for (std::size_t i = 2; i < loop.size(); ++i) {
      result.triangles.at(result.count++) = {loop[0], loop[i - 1], loop[i]};
    }
  }
  return result;
}

}  // namespace

const std::array<CubeCase, 256>& cube_cases() {
  static const auto kCases = [] {
    std::array<CubeCase, 256> cases{};
    for (unsigned inside = 0; inside < cases.size(); ++inside) cases[inside] = case_of(inside);
    return cases;
  }();
  return kCases;
}

}  // namespace epiloom::tsdf
