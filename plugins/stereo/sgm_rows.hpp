#pragma once

#include <span>

#include "sgm.hpp"

// SGM's inner loops on the CPU, with disparities across the lanes of the widest vectors it has.
// A pixel's costs are `span` bytes, aligned to `kSpanMultiple`.

namespace epiloom::stereo {

inline constexpr int kSpanMultiple = 64;
inline constexpr int kCensusBytes = kCensusBits / 8;

struct RowContext {
  SgmProblem problem;
  WinnerSink winners;
  int span;
  /// A row for each image row and each byte of the right census, from right to left: column x at
  /// index i matches position `width - 1 - x + i`.
  ImageView<std::uint8_t> right_bytes;
};

/// The path costs of adjacent pixels in one direction.
struct PathCosts {
  std::uint8_t* costs = nullptr;
  std::uint8_t* least = nullptr;

  PathCosts from(int pixel, int span) const {
    return {costs + std::ptrdiff_t{pixel} * span, least + pixel};
  }
};

/// Some adjacent pixels of a row.
struct Stretch {
  int x;
  int y;
  int pixels;
};

void split_right_census(const RowContext& context, int y);
void find_census_costs(const RowContext& context, Stretch stretch, std::uint8_t* census);
/// `before` holds each pixel's predecessor; without costs, the paths start here.
void advance_paths(const RowContext& context, Stretch stretch, Direction direction,
                   const std::uint8_t* census, PathCosts before, PathCosts after);
/// Walks a whole row both ways.
void walk_row(const RowContext& context, int y, const std::uint8_t* census, std::uint8_t* rightward,
              std::uint8_t* leftward);
/// `paths` has the row's path costs in all directions.
void choose_winners(const RowContext& context, int y, const std::uint8_t* census,
                    std::span<const std::uint8_t* const> paths);

}  // namespace epiloom::stereo
