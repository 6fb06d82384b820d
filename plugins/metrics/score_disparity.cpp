#include <fmt/format.h>

#include "epiloom/pictures.hpp"
#include "epiloom/stereo_collections.hpp"
#include "means.hpp"
#include "stages.hpp"

namespace epiloom::metrics {
namespace {

constexpr float kBadPx = 2;

using PairFigures = std::array<double, 3>;

/// A gap in a row takes the smaller of its neighbours. Empty rows at the top and the bottom take
/// the nearest row, and others stay empty.
Image<float> fill_from_background(const Stream& stream, const Image<float>& disparity) {
  Image<float> filled(stream, disparity.shape());
  const ImageView<float> out = filled.writable();
  const ImageView<const float> in = disparity.view();
  int top = in.height;
  int bottom = -1;
  for (int y = 0; y < in.height; ++y) {
    float neighbour = kNoDisparity;
    for (int x = 0; x < in.width; ++x) {
      if (std::isfinite(in(x, y))) neighbour = in(x, y);
      out(x, y) = neighbour;
    }
    if (neighbour == kNoDisparity) continue;
    for (int x = in.width; x-- > 0;) {
      if (std::isfinite(in(x, y))) neighbour = in(x, y);
      out(x, y) = min(out(x, y), neighbour);
    }
    top = min(top, y);
    bottom = y;
  }
  for (int y = 0; y < in.height && top <= bottom; ++y) {
    if (y < top || y > bottom) std::copy_n(&out(0, clamp(y, top, bottom)), in.width, &out(0, y));
  }
  return filled;
}

/// NaN without truth, and infinite without an estimate.
Image<float> disparity_errors(const Stream& stream, const Image<float>& truth,
                              const Image<float>& estimate) {
  if (truth.shape() != estimate.shape()) {
    throw InputError(fmt::format("the map is {}x{}, but its truth is {}x{}", estimate.width(),
                                 estimate.height(), truth.width(), truth.height()));
  }
  Image<float> errors(stream, truth.shape());
  std::ranges::transform(truth.values(), estimate.values(), errors.writable().data,
                         [](float known, float found) {
                           if (known == kNoDisparity) return NAN;
                           return std::isfinite(found) ? std::abs(found - known) : INFINITY;
                         });
  return errors;
}

PairFigures pair_figures(const Stream& stream, const Image<float>& truth,
                         const Image<float>& estimate) {
  const Image<float> errors =
      disparity_errors(stream, truth, fill_from_background(stream, estimate));
  double known = 0;
  double bad = 0;
  double estimated = 0;
  double bad_estimated = 0;
  for (std::size_t i = 0; i < truth.values().size(); ++i) {
    if (truth.values()[i] == kNoDisparity) continue;
    const bool is_bad = errors.values()[i] > kBadPx;
    const bool is_estimated = std::isfinite(estimate.values()[i]);
    ++known;
    bad += is_bad;
    estimated += is_estimated;
    bad_estimated += is_bad && is_estimated;
  }
  return {100 * bad / known, 100 * bad_estimated / estimated, 100 * estimated / known};
}

class ScoreDisparity final : public Stage {
 public:
  using Options = NoOptions;

  explicit ScoreDisparity(const Options& /*options*/) {}
  static Interface interface() {
    return {.inputs = {Port::of<StereoPairs>("pairs"), Port::of<DisparityMaps>("truth"),
                       Port::of<DisparityMaps>("disparity")},
            .outputs = {Port::of<Pictures>("errors")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& pairs = port<StereoPairs>(inputs, "pairs");
    const auto& truths = port<DisparityMaps>(inputs, "truth");
    const auto& estimates = port<DisparityMaps>(inputs, "disparity");
    truths.require_one_per_frame(pairs);
    estimates.require_one_per_frame(pairs);
    Pictures pictures{.meaning = "error in pixels", .highest = 2 * kBadPx};
    std::vector<Pending<Held<PairFigures>>> rows;
    for (std::size_t i = 0; i < pairs.frames.size(); ++i) {
      const Pending<DisparityMap> truth = truths.maps[i];
      const Pending<DisparityMap> estimate = estimates.maps[i];
      if (!truth) continue;
      const std::string& name = pairs.frames[i].name;
      rows.push_back(planner.add({"figures", name, {truth, estimate}}, [=](Task& task) {
        return Held<PairFigures>::of(task, pair_figures(task.stream(), task.get(truth).disparity,
                                                        task.get(estimate).disparity));
      }));
      const auto errors = planner.add({"errors", name, {truth, estimate}}, [=](Task& task) {
        return disparity_errors(task.stream(), task.get(truth).disparity,
                                task.get(estimate).disparity);
      });
      pictures.pictures.push_back({name, errors});
    }
    add_means<3>(planner, {"bad2_all", "bad2_estimated", "density"}, rows);
    return {{"errors", pictures}};
  }
};

}  // namespace

void register_score_disparity(Registrar& registrar) {
  registrar.add<ScoreDisparity>(
      "score_disparity", RunsOn::cpu,
      "Gives the share of disparities that are over 2 px from the truth.");
}

}  // namespace epiloom::metrics
