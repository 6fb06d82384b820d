#include <algorithm>
#include <cmath>
#include <map>

#include "sgm_rows.hpp"

// No cost volume is stored. A first pass keeps the path costs at the borders of low strips; each
// thread then works through its own strips, and finds their paths again from those borders.

namespace epiloom::stereo {
namespace {

class PathRows {
 public:
  PathRows(const Stream& stream, int pixels, int span, int rows)
      : costs_(stream, {pixels * span, rows}), least_(stream, {pixels, rows}) {}

  PathCosts operator[](int row) const {
    return {&costs_.writable()(0, row), &least_.writable()(0, row)};
  }

 private:
  Image<std::uint8_t> costs_;
  Image<std::uint8_t> least_;
};

/// The rows of one thread, which it finishes in the order of `dy`, away from the image's middle.
struct Share {
  int first_row;
  int rows;
  int dy;

  int row(int count) const { return first_row + count * dy; }
};

class CpuSgm {
 public:
  CpuSgm(const Stream& stream, const SgmProblem& problem, int max_rows, const WinnerSink& winners)
      : stream_(stream),
        width_(problem.images.width()),
        height_(problem.images.height()),
        span_(divide_up(problem.range.count, kSpanMultiple) * kSpanMultiple),
        crossing_(problem.paths / 2 - 1),
        right_bytes_(stream, {width_ + span_, height_ * kCensusBytes}),
        context_{problem, winners, span_, right_bytes_.writable()} {
    const int shares = std::min(stream.device().threads(), divide_up(height_, kLeastShareRows));
    // This height makes the strips and their borders smallest together.
    strip_rows_ = std::clamp(static_cast<int>(std::sqrt(height_ / (2.0 * shares))), 1, max_rows);
    for (int i = 0; i < shares; ++i) {
      const int top = static_cast<int>(std::int64_t{height_} * i / shares);
      const int end = static_cast<int>(std::int64_t{height_} * (i + 1) / shares);
      const Share share =
          2 * i < shares - 1 ? Share{end - 1, end - top, -1} : Share{top, end - top, 1};
      shares_.push_back(share);
      request_border(share.dy, share.row(-1));
      for (int done = 0; done < share.rows; done += strip_rows_)
        request_border(-share.dy, share.row(std::min(done + strip_rows_, share.rows)));
    }
    borders_ = PathRows(stream, width_, span_, border_count_ * crossing_);
  }

  void run() const {
    const Device& device = stream_.device();
    device.parallel_for(height_, [&](int y) { split_right_census(context_, y); });
    const int slices = divide_up(width_, kSlicePixels);
    device.parallel_for(2 * crossing_ * slices, [&](int task) {
      const int direction = task / slices;
      find_borders(direction % 2 == 0 ? 1 : -1, direction / 2, task % slices * kSlicePixels);
    });
    device.parallel_for(static_cast<int>(shares_.size()), [&](int i) { finish(shares_[i]); });
  }

 private:
  static constexpr int kSlicePixels = 64;
  static constexpr int kLeastShareRows = 8;

  void request_border(int dy, int y) {
    if (y < 0 || y >= height_) return;
    if (border_rows_[dy > 0 ? 1 : 0].emplace(y, border_count_).second) ++border_count_;
  }
  /// Without costs if none is kept for that row.
  PathCosts border(int dy, int y, int which) const {
    const std::map<int, int>& rows = border_rows_[dy > 0 ? 1 : 0];
    const auto found = rows.find(y);
    return found == rows.end() ? PathCosts() : borders_[found->second * crossing_ + which];
  }
  Direction direction_of(int dy, int which) const {
    return row_crossing_direction(context_.problem.paths, dy, which);
  }

  /// As `advance_paths`, but a path that enters from the side starts anew. `before` holds the
  /// predecessor of the stretch's first pixel at `first_before`.
  void advance(Stretch stretch, Direction direction, const std::uint8_t* census, PathCosts before,
               int first_before, PathCosts after) const {
    const auto part = [&](int first, int pixels, bool continues) {
      if (pixels <= 0) return;
      advance_paths(context_, {stretch.x + first, stretch.y, pixels}, direction,
                    census + std::ptrdiff_t{first} * span_,
                    continues && before.costs != nullptr ? before.from(first_before + first, span_)
                                                         : PathCosts(),
                    after.from(first, span_));
    };
    const int from_left = stretch.x - direction.dx < 0 ? 1 : 0;
    const int from_right = stretch.x + stretch.pixels - direction.dx > width_ ? 1 : 0;
    part(0, from_left, false);
    part(from_left, stretch.pixels - from_left - from_right, true);
    part(stretch.pixels - from_right, from_right, false);
  }

  /// Follows the paths that start at `first_x` and after. Where one leaves the image, the one that
  /// enters on the other side takes its place.
  void find_borders(int dy, int which, int first_x) const {
    const std::map<int, int>& rows = border_rows_[dy > 0 ? 1 : 0];
    if (rows.empty()) return;
    const Direction direction = direction_of(dy, which);
    const int pixels = std::min(kSlicePixels, width_ - first_x);
    const PathRows scratch(stream_, pixels, span_, 3);
    std::uint8_t* const census = scratch[2].costs;
    const int steps = dy > 0 ? rows.rbegin()->first + 1 : height_ - rows.begin()->first;
    for (int step = 0, x = first_x; step < steps;
         ++step, x = (x + direction.dx + width_) % width_) {
      const int y = dy > 0 ? step : height_ - 1 - step;
      const PathCosts before = step > 0 ? scratch[(step + 1) % 2] : PathCosts();
      const PathCosts kept = border(dy, y, which);
      for (int done = 0; done < pixels;) {
        const int start = (x + done) % width_;
        const Stretch stretch{start, y, std::min(pixels - done, width_ - start)};
        const PathCosts after = scratch[step % 2].from(done, span_);
        find_census_costs(context_, stretch, census);
        advance(stretch, direction, census, before, done, after);
        if (kept.costs != nullptr) {
          std::copy_n(after.costs, stretch.pixels * span_, kept.from(start, span_).costs);
          std::copy_n(after.least, stretch.pixels, kept.from(start, span_).least);
        }
        done += stretch.pixels;
      }
    }
  }

  void finish(const Share& share) const {
    const PathRows census(stream_, width_, span_, strip_rows_);
    const PathRows backward(stream_, width_, span_, strip_rows_ * crossing_);
    const PathRows forward(stream_, width_, span_, 2 * crossing_);
    const PathRows sideways(stream_, width_, span_, 2);
    const auto advance_row = [&](int y, int dy, int which, int row, PathCosts before,
                                 PathCosts after) {
      const Direction direction = direction_of(dy, which);
      advance({0, y, width_}, direction, census[row].costs, before, -direction.dx, after);
    };
    for (int done = 0; done < share.rows; done += strip_rows_) {
      stream_.device().throw_if_interrupted();
      const int rows = std::min(strip_rows_, share.rows - done);
      for (int row = rows - 1; row >= 0; --row) {
        const int y = share.row(done + row);
        find_census_costs(context_, {0, y, width_}, census[row].costs);
        for (int which = 0; which < crossing_; ++which) {
          advance_row(y, -share.dy, which, row,
                      row + 1 < rows ? backward[(row + 1) * crossing_ + which]
                                     : border(-share.dy, y + share.dy, which),
                      backward[row * crossing_ + which]);
        }
      }
      for (int row = 0, count = done; row < rows; ++row, ++count) {
        const int y = share.row(count);
        std::vector<const std::uint8_t*> paths{sideways[0].costs, sideways[1].costs};
        for (int which = 0; which < crossing_; ++which) {
          const PathCosts after = forward[2 * which + count % 2];
          advance_row(y, share.dy, which, row,
                      count > 0 ? forward[2 * which + (count + 1) % 2]
                                : border(share.dy, y - share.dy, which),
                      after);
          paths.insert(paths.end(), {after.costs, backward[row * crossing_ + which].costs});
        }
        walk_row(context_, y, census[row].costs, sideways[0].costs, sideways[1].costs);
        choose_winners(context_, y, census[row].costs, paths);
      }
    }
  }

  const Stream& stream_;
  int width_;
  int height_;
  int span_;
  int crossing_;  ///< How many directions go down, and how many up.
  Image<std::uint8_t> right_bytes_;
  RowContext context_;
  int strip_rows_ = 0;
  std::vector<Share> shares_;
  std::array<std::map<int, int>, 2> border_rows_;  ///< For paths going up and down: row to border.
  int border_count_ = 0;
  PathRows borders_{stream_, 0, 0, 0};
};

}  // namespace

void run_sgm_on_cpu(const Stream& stream, const SgmProblem& problem, int max_rows,
                    Estimates& estimates) {
  CpuSgm(stream, problem, max_rows, estimates.sink()).run();
}

}  // namespace epiloom::stereo
