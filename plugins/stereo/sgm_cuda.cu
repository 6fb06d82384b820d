#include <vector>

#include "sgm_paths.cuh"

namespace epiloom::stereo {
namespace {

/// The numbers of groups that have a kernel.
using GroupCounts = std::integer_sequence<int, 1, 2, 3, 4, 8, 16>;
static_assert(16 * kGroupSize == DisparityRange::kMaxCount);

struct Kernels {
  int groups = 0;
  void (*store)(Strip) = nullptr;
  void (*finish)(Strip) = nullptr;
};

template <int... kGroups>
Kernels kernels_for(const SgmProblem& problem, std::integer_sequence<int, kGroups...>) {
  for (const Kernels& kernels :
       {Kernels{kGroups, walk_paths<kGroups, 0>,
                problem.paths == 4 ? walk_paths<kGroups, 3> : walk_paths<kGroups, 7>}...}) {
    if (kernels.groups * kGroupSize >= problem.range().count) return kernels;
  }
  throw std::logic_error("too many disparities");
}

/// Stores the messages of all directions but straight up, which adds them up. Strips go from the
/// bottom to the top, after a pass that keeps the downward paths' costs at the top of each.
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
        matches_(stream, {divide_up(width_ + span(), 4), 4 * height_}),
        messages_(stream, {row_words_, rows_, problem.paths - 1}),
        borders_(stream, {row_words_, problem.paths / 2 - 1, strips_ > 1 ? strips_ + 1 : 0}) {}

  void run() const {
    launch(
        stream_, {width_ + span(), height_},
        ArrangeMatches{problem_.images, {matches_.writable()}, -span() - problem_.range().first});
    for (int index = 0; index + 1 < strips_; ++index) {
      Strip strip = strip_at(index);
      add_row_crossing(strip, 1, index > 0 ? index - 1 : kNone, index);
      walk(kernels_.store, strip, 0);
    }
    for (int index = strips_ - 1; index >= 0; --index) {
      Strip strip = strip_at(index);
      add(strip, {{1, 0}});
      add(strip, {{-1, 0}});
      add_row_crossing(strip, 1, index > 0 ? index - 1 : kNone, kNone);
      const auto upward = [&](int of) { return of > 0 && of < strips_ ? strips_ - of % 2 : kNone; };
      add_row_crossing(strip, -1, upward(index + 1), upward(index));
      --strip.sweep_count;
      walk(kernels_.store, strip, 0);
      ++strip.sweep_count;
      walk(kernels_.finish, strip, strip.sweep_count - 1);
    }
  }

 private:
  static constexpr int kNone = -1;

  int span() const { return kernels_.groups * kGroupSize; }

  /// In a third of the card; at least as many as make the strip and the borders smallest together.
  int rows_that_fit() const {
    const std::size_t row_bytes = sizeof(unsigned) * row_words_ * (problem_.paths - 1);
    const std::size_t rows = stream_.device().free_bytes(Memory::device) / 3 / row_bytes;
    return static_cast<int>(clamp<std::size_t>(rows, std::sqrt(height_), height_));
  }

  Strip strip_at(int index) const {
    return {problem_, {matches_.writable()}, index * rows_, min(rows_, height_ - index * rows_)};
  }
  void add(Strip& strip, Sweep sweep) const {
    if (strip.sweep_count < messages_.shape().planes)
      sweep.messages = &messages_.writable()(0, 0, strip.sweep_count);
    strip.sweeps[strip.sweep_count++] = sweep;
  }
  /// `entry` and `exit` are planes of `borders_`.
  void add_row_crossing(Strip& strip, int dy, int entry, int exit) const {
    int row = 0;
    const auto border = [&](int plane) {
      return plane == kNone ? nullptr : &borders_.writable()(0, row, plane);
    };
    for (const Direction direction : row_crossing_directions(problem_.paths, dy)) {
      add(strip, {.direction = direction, .entry = border(entry), .exit = border(exit)});
      ++row;
    }
  }
  void walk(void (*kernel)(Strip), Strip& strip, int first_sweep) const {
    stream_.device().throw_if_interrupted();
    int blocks = 0;
    for (int i = first_sweep; i < strip.sweep_count; ++i) {
      strip.sweeps[i].first_block = blocks;
      const int paths = strip.path_count(strip.sweeps[i].direction);
      blocks += kBlocksPerBunch * divide_up(paths, kBlocksPerBunch * kWarpsPerBlock);
    }
    kernel<<<blocks, dim3(kLanes, kWarpsPerBlock), 0, stream_.cuda_stream()>>>(strip);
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
  Image<uint4> matches_;
  Image<unsigned> messages_;
  /// A plane below each strip but the last for the downward paths, then two for the upward ones.
  Image<uint2> borders_;
};

}  // namespace

void run_sgm_on_cuda(const Stream& stream, const SgmProblem& problem, int max_rows) {
  StripRunner(stream, problem, max_rows).run();
}

}  // namespace epiloom::stereo
