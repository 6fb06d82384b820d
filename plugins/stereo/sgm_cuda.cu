#include <span>

#include "sgm_paths.cuh"

namespace epiloom::stereo {
namespace {

/// The numbers of groups that have a kernel.
using GroupCounts = std::integer_sequence<int, 1, 2, 3, 4, 8, 16>;
static_assert(16 * kGroupSize == DisparityRange::kMaxCount);

struct Kernels {
  int groups = 0;
  void (*store)(Walk) = nullptr;
  void (*finish)(Walk) = nullptr;
};

template <int... kGroups>
Kernels kernels_for(const SgmProblem& problem, std::integer_sequence<int, kGroups...>) {
  for (const Kernels& kernels :
       {Kernels{kGroups, walk_paths<kGroups, 0>,
                problem.paths == 4 ? walk_paths<kGroups, 3> : walk_paths<kGroups, 7>}...}) {
    if (kernels.groups * kGroupSize >= problem.range.count) return kernels;
  }
  throw std::logic_error("too many disparities");
}

/// The first launch stores the messages of all paths but the vertical ones, which meet in the
/// middle row. In the second these go on, and add up all messages. Strips go from the bottom to the
/// top, after a pass that keeps the downward paths' costs at the foot of each.
class StripRunner {
 public:
  StripRunner(const Stream& stream, const SgmProblem& problem, int max_rows)
      : stream_(stream),
        problem_(problem),
        kernels_(kernels_for(problem, GroupCounts())),
        width_(problem.images.width()),
        height_(problem.images.height()),
        row_words_(width_ * kernels_.groups * kLanes),
        rows_(min(max_rows, rows_that_fit())),
        strips_(divide_up(height_, rows_)),
        crossing_(problem.paths / 2 - 1),
        matches_(stream, {divide_up(width_ + span(), 4), 4 * height_}) {
    launch(stream_, {width_ + span(), height_},
           ArrangeMatches{problem_.images, {matches_.writable()}, -span() - problem_.range.first});
    messages_ = {stream, {row_words_, rows_, problem.paths - 1}};
    borders_ = {stream, {row_words_, crossing_, kFirstFoot + strips_ - 1}};
  }

  void run(Estimates& estimates) const {
    for (int strip = 0; strip + 1 < strips_; ++strip) {
      Walk walk = walk_in(strip);
      for (int which = 0; which < crossing_; ++which) {
        Sweep sweep = crossing_sweep(strip, 1, which);
        sweep.exit = border(kFirstFoot + strip, which);
        walk.sweeps[walk.sweep_count++] = sweep;
      }
      start(kernels_.store, walk);
    }
    for (int strip = strips_ - 1; strip >= 0; --strip) {
      Walk first = walk_in(strip);
      Walk second = first;
      for (const int dx : {1, -1}) {
        first.sweeps[first.sweep_count] = {{dx, 0}, first.top, rows_of(strip), first.sweep_count};
        ++first.sweep_count;
      }
      for (int which = 0; which < crossing_; ++which) {
        for (const int dy : {1, -1}) {
          Sweep sweep = crossing_sweep(strip, dy, which);
          sweep.plane = min(first.sweep_count, problem_.paths - 2);
          if (sweep.direction.dx == 0)
            second.sweeps[second.sweep_count++] = cut_in_the_middle(sweep);
          first.sweeps[first.sweep_count++] = sweep;
        }
      }
      start(kernels_.store, first);
      second.winners = estimates.sink();
      start(kernels_.finish, second);
    }
  }

 private:
  // The planes of `borders_`: two for the middle row, two that the strips' tops take turns at, and
  // one for the foot of each strip but the last.
  static constexpr int kFirstTop = 2;
  static constexpr int kFirstFoot = 4;

  int span() const { return kernels_.groups * kGroupSize; }
  int rows_of(int strip) const { return min(rows_, height_ - strip * rows_); }
  uint2* border(int plane, int which) const { return &borders_.writable()(0, which, plane); }

  /// In a third of the card; at least as many as make the strip and the borders smallest together.
  int rows_that_fit() const {
    const std::size_t row_bytes = sizeof(unsigned) * row_words_ * (problem_.paths - 1);
    const std::size_t rows = stream_.device().free_bytes(Memory::device) / 3 / row_bytes;
    return static_cast<int>(clamp<std::size_t>(rows, std::sqrt(height_), height_));
  }

  Walk walk_in(int strip) const {
    return {problem_, {}, {matches_.writable()}, messages_.writable(), strip * rows_};
  }

  Sweep crossing_sweep(int strip, int dy, int which) const {
    Sweep sweep{row_crossing_direction(problem_.paths, dy, which), strip * rows_, rows_of(strip),
                which};
    if (dy > 0 && strip > 0) sweep.entry = border(kFirstFoot + strip - 1, which);
    if (dy < 0 && strip + 1 < strips_) sweep.entry = border(kFirstTop + (strip + 1) % 2, which);
    if (dy < 0 && strip > 0) sweep.exit = border(kFirstTop + strip % 2, which);
    return sweep;
  }

  /// Leaves the first part in `sweep`, and returns the second. One may have no rows.
  Sweep cut_in_the_middle(Sweep& sweep) const {
    const bool goes_down = sweep.direction.dy > 0;
    Sweep upper = sweep;
    Sweep lower = sweep;
    upper.rows = sweep.rows / 2;
    lower.top += upper.rows;
    lower.rows -= upper.rows;
    Sweep& before = goes_down ? upper : lower;
    Sweep& after = goes_down ? lower : upper;
    if (upper.rows > 0) after.entry = before.exit = border(goes_down ? 0 : 1, 0);
    sweep = before;
    return after;
  }

  void start(void (*kernel)(Walk), Walk walk) const {
    stream_.device().throw_if_interrupted();
    int blocks = 0;
    for (Sweep& sweep : std::span(walk.sweeps, walk.sweep_count)) {
      sweep.first_block = blocks;
      if (sweep.rows == 0) continue;
      blocks +=
          kBlocksPerBunch * divide_up(sweep.path_count(width_), kBlocksPerBunch * kWarpsPerBlock);
    }
    kernel<<<blocks, dim3(kLanes, kWarpsPerBlock), 0, stream_.cuda_stream()>>>(walk);
    check_cuda(cudaGetLastError(), "launching a CUDA kernel");
  }

  const Stream& stream_;
  const SgmProblem& problem_;
  Kernels kernels_;
  int width_;
  int height_;
  int row_words_;
  int rows_;
  int strips_;
  int crossing_;  ///< How many directions go down, and how many up.
  Image<uint4> matches_;
  Image<unsigned> messages_;
  Image<uint2> borders_;
};

}  // namespace

void run_sgm_on_cuda(const Stream& stream, const SgmProblem& problem, int max_rows,
                     Estimates& estimates) {
  StripRunner(stream, problem, max_rows).run(estimates);
}

}  // namespace epiloom::stereo
