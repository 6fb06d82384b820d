#pragma once

#include "coarse_level.hpp"
#include "dense.hpp"
#include "epiloom/error.hpp"
#include "estimate.hpp"
#include "linear_model.hpp"

namespace epiloom::bundle {

/// The Schur complement at one estimate, and the three ways to solve it.
template <class Jacobians>
class ReducedSystem {
 public:
  static constexpr int N = Jacobians::kSlots;

  ReducedSystem(const Stream& stream, Structure& structure, const Layout& layout,
                const LinearOptions& options, SumScratch::View scratch,
                const List<Progress>& progress)
      : stream_(stream),
        structure_(structure),
        layout_(layout),
        options_(options),
        scratch_(scratch),
        progress_(progress) {
    options_.solver = choose_solver();
    if (options_.solver == LinearSolver::implicit) {
      chunk_products_ = {stream, structure.chunks.size()};
    } else {
      structure.index_pairs(stream);
      blocks_ = {stream, structure.blocks.size() - 1};
    }
  }

  const ImageLinks* image_links() const { return image_links_; }
  const Vector<N>* group_steps() const { return solution_; }
  const Vector<N>* group_damping() const { return damping_; }
  const Vector<N>* image_steps() const { return image_direction_; }

  /// After the points are eliminated. Returns what the linear model gains by the cameras' step.
  double solve(const PointData<Jacobians>& points, const Estimate& estimate, const Pixel* residuals,
               double damping) {
    const Links links{images_, groups_, image_links_,      link_offsets_,
                      links_,  masks_,  estimate.pose_maps};
    launch_teams(stream_, structure_.chunks.size(),
                 ReduceChunks<Jacobians>{points, structure_.chunks, structure_.sightings, residuals,
                                         terms_});
    launch_teams(stream_, images_,
                 CollectImages<N>{structure_.chunk_offsets, terms_, estimate.priors,
                                  diagonal_blocks_, curvatures_, right_sides_});
    if (options_.solver != LinearSolver::implicit) {
      launch_teams(stream_, blocks_.size() * BuildBlocks<Jacobians>::kTasksPerBlock,
                   BuildBlocks<Jacobians>{points, structure_.blocks, structure_.pairs, blocks_});
    }
    if (needs_coarse_update()) update_coarse_level(links, estimate, damping);
    launch_teams(stream_, groups_,
                 StartPcg<N>{links, diagonal_blocks_, curvatures_, right_sides_, float(damping),
                             vectors(), progress_},
                 scratch_);
    precondition_coarsely();
    std::optional<double> gain =
        options_.solver == LinearSolver::dense ? solve_densely(estimate) : std::nullopt;
    if (!gain) gain = iterate(links, points, estimate);
    launch_items(stream_, images_, SpreadToImages<N>{links, solution_, image_direction_, nullptr});
    return *gain;
  }

 private:
  LinearSolver choose_solver() const {
    using enum LinearSolver;
    const LinearSolver wanted = options_.solver;
    if (wanted == automatic) {
      if (!structure_.pairs_fit(kMostPairsPerObservation)) return implicit;
      return layout_.unknown_count() <= kMostDense ? dense : explicit_matrix;
    }
    const bool too_many_pairs = wanted != implicit && !structure_.pairs_fit(INFINITY);
    const bool too_many_unknowns = wanted == dense && layout_.unknown_count() > kMostForcedDense;
    if (too_many_pairs || too_many_unknowns) {
      throw InputError("the problem is too large for this linear_solver; use auto");
    }
    return wanted;
  }

  PcgVectors<N> vectors() const {
    return {solution_,        residual_,      preconditioned_,
            direction_,       damping_,       factors_,
            image_direction_, image_product_, coarse_ && coarse_->is_ready()};
  }

  /// The host looks in only after batches of steps, which do nothing once they are not needed.
  double iterate(const Links& links, const PointData<Jacobians>& points, const Estimate& estimate) {
    for (int done = 0, batch = max(last_steps_ * 3 / 4, 4);; done += batch, batch = 3 + done / 8) {
      for (int i = 0; i < (stream_.backend() == Backend::cuda ? batch : 1); ++i)
        step(links, points, estimate);
      const Progress now = progress_.download(stream_).front();
      if (!now.is_solved) continue;
      last_steps_ = now.steps;
      return now.camera_gain;
    }
  }

  void step(const Links& links, const PointData<Jacobians>& points,
            const Estimate& estimate) const {
    const auto measure = [&]<class Rows>(const Rows& rows) {
      launch_teams(stream_, max(images_, groups_),
                   MeasureDirection<N, Rows>{links, rows, vectors(), float(options_.forcing),
                                             options_.max_steps, progress_},
                   scratch_);
    };
    launch_items(stream_, images_,
                 SpreadToImages<N>{links, preconditioned_, image_direction_, progress_});
    if (options_.solver == LinearSolver::implicit) {
      launch_teams(stream_, points.tracks.tasks(),
                   SolveForPoints<Jacobians>{points, image_direction_, progress_});
      launch_teams(stream_, structure_.chunks.size(),
                   MultiplyChunks<Jacobians>{points, structure_.chunks, structure_.sightings,
                                             image_direction_, chunk_products_, progress_});
      measure(ImplicitRows<N>{structure_.chunk_offsets, chunk_products_, estimate.priors});
    } else {
      measure(ExplicitRows<N>{structure_.row_offsets, structure_.row_entries, blocks_,
                              diagonal_blocks_});
    }
    launch_teams(stream_, groups_, TakeStep<N>{links, vectors(), progress_}, scratch_);
    precondition_coarsely();
  }

  /// It pays once a solve is slow, and an old one serves until that happens again.
  bool needs_coarse_update() const {
    return options_.solver == LinearSolver::explicit_matrix && groups_ >= kLeastGroupsForCoarse &&
           last_steps_ > kSlowSolveSteps;
  }

  void update_coarse_level(const Links& links, const Estimate& estimate, double damping) {
    if (!coarse_)
      coarse_.emplace(stream_, CoarseSpace(layout_, N, estimate.captures.download(stream_),
                                           structure_.blocks.download(stream_)));
    coarse_->update({.links = links,
                     .ranges = structure_.blocks,
                     .blocks = blocks_,
                     .diagonal_blocks = diagonal_blocks_,
                     .curvatures = curvatures_,
                     .damping = float(damping)});
    last_steps_ = 0;
  }

  void precondition_coarsely() const {
    if (vectors().has_coarse_level) coarse_->apply(vectors(), progress_, scratch_);
  }

  std::optional<double> solve_densely(const Estimate& estimate) {
    if (ranges_.empty()) ranges_ = structure_.blocks.download(stream_);
    const std::vector<PoseMap> pose_maps = estimate.pose_maps.download(stream_);
    const std::vector<Triangle<N>> diagonal = diagonal_blocks_.download(stream_);
    const std::vector<Block<N>> blocks = blocks_.download(stream_);
    DenseSystem<N> system(layout_, pose_maps);
    for (int i = 0; i < images_; ++i)
      system.add(i, i, [&](int row, int column) { return diagonal[i](row, column) / 2; });
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      system.add(ranges_[i].row, ranges_[i].column,
                 [&](int row, int column) { return blocks[i].values[row][column]; });
    }
    std::vector<Vector<N>> solution = residual_.download(stream_);
    const std::optional<double> gain = system.solve(damping_.download(stream_), solution);
    if (gain) solution_ = {stream_, solution};
    return gain;
  }

  static constexpr double kMostPairsPerObservation = 8;
  static constexpr int kLeastGroupsForCoarse = 256;
  static constexpr int kSlowSolveSteps = 60;
  static constexpr int kMostDense = 128;
  static constexpr int kMostForcedDense = 10'000;

  const Stream& stream_;
  const Structure& structure_;
  const Layout& layout_;
  LinearOptions options_;
  SumScratch::View scratch_;
  List<Progress> progress_;
  int images_ = structure_.image_count;
  int groups_ = layout_.group_count();
  int last_steps_ = 0;

  List<ImageLinks> image_links_{stream_, layout_.images};
  List<Index> link_offsets_{stream_, layout_.link_offsets};
  List<Index> links_{stream_, layout_.links};
  List<std::uint32_t> masks_{stream_, layout_.masks};

  List<ImageTerms<N>> terms_{stream_, structure_.chunks.size()};
  List<Triangle<N>> diagonal_blocks_{stream_, images_};
  List<Vector<N>> curvatures_{stream_, images_}, right_sides_{stream_, images_};
  List<Vector<N>> image_direction_{stream_, images_}, image_product_{stream_, images_};
  List<Vector<N>> solution_{stream_, groups_}, residual_{stream_, groups_},
      preconditioned_{stream_, groups_};
  List<Vector<N>> direction_{stream_, groups_}, damping_{stream_, groups_};
  List<InverseFactor<N>> factors_{stream_, groups_};
  List<Vector<N>> chunk_products_;
  List<Block<N>> blocks_;
  std::vector<BlockRange> ranges_;
  std::optional<CoarseLevel<N>> coarse_;
};

}  // namespace epiloom::bundle
