#include "sweep.hpp"

#include "epiloom/launch.hpp"
#include "epiloom/multi_view_stereo.hpp"
#include "filter.hpp"
#include "stages.hpp"

namespace epiloom::patchmatch {
namespace {

struct SweepOptions {
  int window_radius = 5;
  int window_step = 1;
  std::optional<double> sigma_spatial;
  double sigma_color = 0.2;
  int num_samples = 15;
  double ncc_sigma = 0.6;
  double min_triangulation_angle = 1;
  double incident_angle_sigma = 0.9;
  int num_iterations = 5;
  bool geom_consistency = true;
  double geom_consistency_regularizer = 0.3;
  double geom_consistency_max_cost = 3;
  bool filter = true;
  double filter_min_ncc = 0.1;
  double filter_min_triangulation_angle = 3;
  int filter_min_num_consistent = 2;
  double filter_geom_consistency_max_cost = 1;

  static auto fields() {
    using O = SweepOptions;
    return std::tuple{
        Field{"window_radius", &O::window_radius, 1, 20, "Of the square patch, in pixels."},
        Field{"window_step", &O::window_step, 1, 2, "Between the patch's taps, in pixels."},
        Field{"sigma_spatial", &O::sigma_spatial, 0.5, 1e3,
              "Of the bilateral weights, in pixels; window_radius if not set."},
        Field{"sigma_color", &O::sigma_color, 1e-3, 1e3, "Of the bilateral weights; white is 1."},
        Field{"num_samples", &O::num_samples, 1, 1024, "The sources drawn for each pixel."},
        Field{"ncc_sigma", &O::ncc_sigma, 0.01, 100,
              "The spread of 1 - NCC in a source that sees the patch."},
        Field{"min_triangulation_angle", &O::min_triangulation_angle, 0, 180,
              "Sources at a smaller angle are drawn less often, in degrees."},
        Field{"incident_angle_sigma", &O::incident_angle_sigma, 1e-3, 1e3,
              "How little it matters that a source sees the surface obliquely."},
        Field{"num_iterations", &O::num_iterations, 1, 100, "In each pass; one is four sweeps."},
        Field{"geom_consistency", &O::geom_consistency,
              "Add a pass that also weighs the sources' depth."},
        Field{"geom_consistency_regularizer", &O::geom_consistency_regularizer, 0, 1e3,
              "The cost of a pixel of reprojection error."},
        Field{"geom_consistency_max_cost", &O::geom_consistency_max_cost, 0, 1e3,
              "Larger reprojection errors cost no more, in pixels."},
        Field{"filter", &O::filter, "Drop the pixels that too few sources confirm."},
        Field{"filter_min_ncc", &O::filter_min_ncc, -1, 1,
              "A confirming source is as likely to see the pixel as this NCC makes it."},
        Field{"filter_min_triangulation_angle", &O::filter_min_triangulation_angle, 0, 180,
              "Of a confirming source, in degrees."},
        Field{"filter_min_num_consistent", &O::filter_min_num_consistent, 0, 512,
              "The fewest sources that must confirm a pixel; at most those that it has."},
        Field{"filter_geom_consistency_max_cost", &O::filter_geom_consistency_max_cost, 0, 1e3,
              "The largest reprojection error of a confirming source, in pixels."}};
  }

  SweepSettings settings(bool geometric) const {
    const auto sharpness = [](double sigma) { return float(0.5 / square(sigma)); };
    return {sharpness(sigma_spatial.value_or(window_radius)),
            sharpness(sigma_color),
            num_samples,
            VisibilityOdds(ncc_sigma),
            float(radians(min_triangulation_angle)),
            sharpness(incident_angle_sigma),
            geometric ? float(geom_consistency_regularizer) : 0,
            float(geom_consistency_max_cost)};
  }

  FilterRules filter_rules() const {
    // COLMAP takes the density of that NCC, against 0.5 for a hidden source, as the probability.
    const float min_probability =
        min(VisibilityOdds(ncc_sigma)(float(1 - filter_min_ncc)) / 2, 1.F);
    return {.min_sources = filter ? filter_min_num_consistent : 0,
            .max_reprojection_error_px =
                geom_consistency ? float(filter_geom_consistency_max_cost) : INFINITY,
            .max_triangulation_cosine = float(std::cos(radians(filter_min_triangulation_angle))),
            .min_selection = static_cast<int>(std::ceil(255 * min_probability))};
  }

  /// All x, then all y.
  std::vector<float> tap_offsets() const {
    const int side = 2 * window_radius / window_step + 1;
    std::vector<float> offsets;
    offsets.reserve(std::size_t{2} * side * side);
    for (int tap = 0; tap < side * side; ++tap)
      offsets.push_back(float(tap % side * window_step - window_radius));
    for (int row = 0; row < side; ++row)
      offsets.insert(offsets.end(), side, float(row * window_step - window_radius));
    return offsets;
  }
};

/// The pass is geometric if `before` has the view's estimates.
Surface sweep_view(Task& task, const SweepOptions& options, const Reference& reference,
                   const std::vector<Pending<Pyramid>>& pyramids, const Round& before) {
  const Stream& stream = task.stream();
  const Shape shape = reference.shape();
  const int sources = reference.source_count();
  const int lines = max(shape.width, shape.height);
  const auto geometric = static_cast<bool>(before.surfaces[reference.index]);
  const Pyramid pyramid = task.get(pyramids[reference.index]);
  const SourcePhotos photos(task, reference, pyramids);
  const SourceDepths depths(task, reference, before);
  const auto offsets = Array<float>::copy_of(stream, options.tap_offsets());
  const int taps = offsets.width() / 2;
  const Image<Sight> sights(stream, {sources, shape.width, shape.height});
  const Image<float> tap_scratch(stream, {taps, lines, 2});
  const Image<float> source_scratch(stream, {sources, lines, 2});
  Surface surface{{stream, shape}};
  const SweepState state{options.settings(geometric),
                         pyramid[0].view(),
                         reference.camera().cast<float>(),
                         photos.atlas(),
                         photos.view(),
                         depths.view(),
                         {offsets.view().data, taps, 2},
                         surface.estimates.writable(),
                         sights.writable(),
                         tap_scratch.writable(),
                         source_scratch.writable()};

  const View& view = reference.view();
  const Surface start = geometric ? task.get(before.surfaces[reference.index]) : Surface();
  launch_teams(stream, shape.height,
               StartSweeps{state, start.estimates.view(), float(view.depth_range.near),
                           float(view.depth_range.far), view.id});
  const int sweeps = 4 * options.num_iterations;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    launch_teams(stream, sweep % 2 == 0 ? shape.width : shape.height,
                 Sweep{state, sweep % 4, std::exp2(-float(sweep) / 4), float(sweep) / float(sweeps),
                       Random(view.id, geometric, sweep).bits()});
    stream.synchronize();  // So that an interrupt need not wait for all sweeps.
  }
  if (geometric == options.geom_consistency) {
    surface.selection = {stream, Shape{shape.width, shape.height, sources}};
    launch(stream, shape, CopyBeliefs{sights.view(), surface.selection.writable()});
  }
  return surface;
}

class PatchMatchSweep final : public MultiViewStereo {
 public:
  using Options = SweepOptions;

  explicit PatchMatchSweep(const Options& options) : options_(options) {}

  DepthMaps plan_depth(Planner& planner, const Scene& scene) const override {
    Finish finish{.model = scene.model,
                  .pyramids = plan_pyramids(planner, scene, 0),
                  .rules = options_.filter_rules()};
    const std::size_t views = scene.photos.size();
    finish.confirming = {std::vector<Pending<Surface>>(views), std::vector<int>(views)};
    finish.last = plan_pass(planner, "photometric", finish);
    if (options_.geom_consistency) {
      finish.confirming = finish.last;
      finish.last = plan_pass(planner, "geometric", finish);
    }
    finish.selection = [](Task& task, const Finish& done, const Reference& reference) {
      return task.get(done.last.surfaces[reference.index]).selection;
    };
    DepthMaps maps = plan_maps(planner, std::move(finish));
    maps.geometric = options_.geom_consistency;
    return maps;
  }

 private:
  /// A pass that starts from `so_far.confirming`.
  Round plan_pass(Planner& planner, const std::string& phase, const Finish& so_far) const {
    const auto shared = std::make_shared<const Finish>(so_far);
    Round round = so_far.confirming;
    for (int view = 0; view < so_far.model->view_count(); ++view) {
      const Reference reference{so_far.model, view, 0};
      if (reference.source_count() == 0) continue;
      Work work = reference.work(phase, sizeof(Estimate) + reference.view().sources.size(),
                                 so_far.pyramids, so_far.confirming.surfaces);
      work.effort = 1e-6 * double(reference.shape().count()) * reference.source_count();
      work.checkpoint = true;
      round.surfaces[view] = planner.add(work, [=, this](Task& task) {
        return sweep_view(task, options_, reference, shared->pyramids, shared->confirming);
      });
    }
    return round;
  }

  Options options_;
};

}  // namespace

void register_sweep(Registrar& registrar) {
  registrar.add<PatchMatchSweep>(
      "patchmatch_sweep", RunsOn::cpu_and_cuda,
      "Estimates depth and normals by COLMAP's method, with its options.");
}

}  // namespace epiloom::patchmatch
