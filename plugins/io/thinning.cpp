#include "thinning.hpp"

#include <algorithm>
#include <bit>

namespace epiloom::io {
namespace {

constexpr unsigned kBitsPerAxis = 21;

/// The bits of the coordinates, interleaved: each prefix names a cell of a grid.
std::uint64_t morton_code(const Vec3<std::uint32_t>& cell) {
  std::uint64_t code = 0;
  for (unsigned bit = kBitsPerAxis; bit-- > 0;) {
    for (const std::uint32_t coordinate : cell) code = code << 1U | (coordinate >> bit & 1U);
  }
  return code;
}

}  // namespace

// In the order of their codes, a point is the first of its cell in every grid that is finer than
// the prefix that it shares with the point before. So the shortest prefixes fill coarse grids
// first.
std::vector<std::size_t> choose_evenly(std::span<const Vec3f> points, std::size_t count) {
  Eigen::AlignedBox3d box;
  for (const Vec3f& point : points) box.extend(point.cast<double>());
  const double scale = ((1U << kBitsPerAxis) - 1) / max(box.sizes().maxCoeff(), 1e-30);
  std::vector<std::pair<std::uint64_t, std::size_t>> ranked(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Vec3d cell = (points[i].cast<double>() - box.min()) * scale;
    ranked[i] = {morton_code(cell.cast<std::uint32_t>()), i};
  }
  std::ranges::sort(ranked);

  std::uint64_t before = ~std::uint64_t{0};
  std::uint32_t tie_break = 0;
  for (auto& [key, index] : ranked) {
    const std::uint64_t prefix = std::countl_zero(key ^ before);
    before = key;
    tie_break += 0x9E3779B9U;  // The golden ratio spreads the last, partly filled grid.
    key = prefix << 32U | tie_break;
  }
  std::vector<std::size_t> chosen(min(count, points.size()));
  std::ranges::nth_element(ranked, ranked.begin() + std::ssize(chosen));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = ranked[i].second;
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace epiloom::io
