#include "view_search.hpp"

#include <numeric>

#include "blank.hpp"
#include "epiloom/launch.hpp"
#include "improve.hpp"
#include "polish.hpp"
#include "selection.hpp"
#include "start.hpp"

namespace epiloom::patchmatch {
namespace {

/// With fewer than four sources, those that there are take the weight of the others.
MatchSettings for_sources(MatchSettings match, int source_count) {
  const std::span weights(match.rank_weights);
  std::ranges::fill(weights.subspan(min(source_count, kViewsPerPixel)), 0.F);
  const float total = std::accumulate(weights.begin(), weights.end(), 0.F);
  for (float& weight : weights) weight /= total;
  return match;
}

}  // namespace

ViewSearch::ViewSearch(Task& task, Reference reference, const Pass& pass,
                       const std::vector<Pending<Pyramid>>& pyramids, const Round* before)
    : task_(task),
      stream_(task.stream()),
      reference_(std::move(reference)),
      pass_(pass),
      before_(before),
      pyramid_(task.get(pyramids[reference_.index])),
      photos_(task, reference_, pyramids),
      problem_{.image = pyramid_[reference_.level].view(),
               .camera = reference_.camera().cast<float>(),
               .atlas = photos_.atlas(),
               .photos = photos_.view(),
               .disparity_px = reference_.typical_disparity_px(),
               .nearest = float(1 / reference_.view().depth_range.near),
               .farthest = float(1 / reference_.view().depth_range.far),
               .match = for_sources(pass.match, reference_.source_count())} {
  if (before != nullptr) problem_.depths = depths_.emplace(task, reference_, *before).view();
}

template <class Kernel, class... Members>
void ViewSearch::rewrite(const Members&... members) {
  if (spare_.empty()) spare_ = {stream_, reference_.shape()};
  launch(stream_, reference_.shape(),
         Kernel{members..., surface_.estimates.view(), spare_.writable()});
  std::swap(spare_, surface_.estimates);
}

Surface ViewSearch::run(int pass_index) {
  start();
  iterate(pass_index);
  if (pass_.bridges) handle_blank_regions();
  polish();
  return surface_;
}

void ViewSearch::start() {
  const Shape shape = reference_.shape();
  surface_ = {{stream_, shape}, {stream_, shape}};
  const ImageView<Estimate> estimates = surface_.estimates.writable();
  const ImageView<ViewSet> views = surface_.views.writable();
  if (before_ == nullptr)
    return launch(stream_, shape, Seed{problem_, reference_.view().id, estimates, views});

  const Surface old = task_.get(before_->surfaces[reference_.index]);
  const int old_level = before_->levels[reference_.index];
  if (old_level == reference_.level) {
    launch(stream_, shape, Resume{old.estimates.view(), old.views.view(), estimates, views});
  } else {
    launch(stream_, shape,
           Inherit{problem_.image, pyramid_[old_level].view(), old.estimates.view(),
                   old.views.view(), pass_.blank.void_color_tolerance, estimates, views});
  }
}

void ViewSearch::iterate(int pass_index) {
  const Shape half{divide_up(reference_.shape().width, 2), reference_.shape().height};
  for (int iteration = 0; iteration < pass_.iterations; ++iteration) {
    SearchSettings search = pass_.search;
    if ((iteration + 1) % pass_.reselect_period != 0) search.reselect_cost = INFINITY;
    const Stencil stencil(pass_index + iteration, pass_.vote, problem_.disparity_px);
    const std::uint32_t seed = Random(reference_.view().id, pass_index, iteration).bits();
    for (int colour = 0; colour < 2; ++colour) {
      launch(stream_, half,
             Improve{problem_, pass_.vote, search, stencil, colour, seed,
                     surface_.estimates.writable(), surface_.views.writable()});
    }
  }
}

void ViewSearch::handle_blank_regions() {
  constexpr int kSpreads = 5;
  const Image<float> variances(stream_, reference_.shape());
  launch(stream_, reference_.shape(),
         MeasureTexture{problem_, pass_.blank.max_noise_variance, variances.writable()});
  rewrite<Bridge>(problem_, pass_.blank, variances.view(), surface_.views.view());
  rewrite<PruneVoid>();
  for (int i = 0; i < kSpreads; ++i)
    rewrite<SpreadVoid>(problem_.image, pass_.blank, variances.view());
}

void ViewSearch::polish() {
  for (int i = 0; i < pass_.sharpenings; ++i)
    rewrite<Sharpen>(problem_.image, problem_.disparity_px, pass_.sharpen_contrast);
  for (int i = 0; i < pass_.polishes; ++i) {
    launch(stream_, reference_.shape(),
           Polish{problem_, pass_.polish, surface_.estimates.writable()});
    rewrite<Smooth>(problem_.image, problem_.disparity_px, pass_.smooth, float(i));
  }
}

Image<std::uint8_t> ViewSearch::rate_sources(const Image<Estimate>& estimates) const {
  constexpr double kNccSigma = 0.3;  // Even odds at an NCC of 0.45.
  Problem problem = problem_;
  problem.match.max_cost = 2;
  Image<std::uint8_t> selection(stream_,
                                {estimates.width(), estimates.height(), reference_.source_count()});
  launch(stream_, estimates.shape(),
         RateSources{problem, VisibilityOdds(kNccSigma), estimates.view(), selection.writable()});
  return selection;
}

}  // namespace epiloom::patchmatch
