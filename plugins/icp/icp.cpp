#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "loop.hpp"
#include "normals.hpp"
#include "scales.hpp"
#include "stages.hpp"
#include "verdict.hpp"

namespace epiloom::icp {
namespace {

// In radii of the smaller cloud.
constexpr double kStartDistance = 0.5;
constexpr double kJudgingDistance = 0.04;
constexpr double kLeastSpacing = 0.005;  ///< Dense points may be noisier than they are far apart.

class Icp final : public Registration {
 public:
  struct Options : RegistrationOptions {
    Method method = Method::point_to_plane;
    std::optional<double> voxel_size;
    std::optional<double> max_distance;
    int max_iterations = 30;
    bool refine = true;
    double min_fitness = 0.2;
    double min_constraint = 0.004;

    static auto fields() {
      using O = Options;
      return std::tuple_cat(
          RegistrationOptions::fields(),
          std::tuple{
              Field{"method",
                    &O::method,
                    {"point_to_plane", "point_to_point", "gicp"},
                    "Which distance is made small."},
              Field{"voxel_size", &O::voxel_size, 0, 1e9,
                    "Points are averaged in cubes of this side; 0 keeps all. Unset, it follows the "
                    "clouds."},
              Field{"max_distance", &O::max_distance, 1e-9, 1e9,
                    "How far apart matches may be at first. Unset, it follows the clouds."},
              Field{"max_iterations", &O::max_iterations, 1, Schedule::kMaxIterations,
                    "The most at each scale."},
              Field{"refine", &O::refine, "End with a loss that ignores outliers altogether."},
              Field{"min_fitness", &O::min_fitness, 0, 1,
                    "A smaller share of inliers is too little overlap."},
              Field{"min_constraint", &O::min_constraint, 0, 1,
                    "A fit is degenerate if its weakest motion is held less firmly, against its "
                    "firmest."}});
    }
  };

  // NOLINTNEXTLINE(cppcoreguidelines-slicing): the base keeps its own part.
  explicit Icp(const Options& options) : Registration(options), options_(options) {}

 protected:
  CloudAlignment align(const Stream& stream, const PointCloud& source, const PointCloud& target,
                       const Rigid3d& initial) const override {
    if (max(source.points.shape().count(), target.points.shape().count()) > kMaxPoints)
      throw InputError(fmt::format("a cloud may have up to {} points", kMaxPoints));
    const auto [clouds, radius] = find_working_frame(stream, source, target, initial);
    if (radius == 0) return {{initial, FitStatus::degenerate}};
    const double cell_size = cell_size_for(radius, options_.voxel_size);
    const VoxelOrder order(stream, clouds, cell_size);
    if (order.source_counts()[0] == 0 || order.target_counts()[0] == 0)
      return {{initial, FitStatus::too_little_overlap}};
    const Resolution resolution = choose_resolution(order, cell_size, options_.voxel_size);
    const auto [moving, fixed] = order.average(stream, resolution.level);

    // Only GICP uses the source's normals to move it; to judge the fit, some are enough.
    const int stride = divide_up(moving.count(), kCoarsePoints);
    const EstimateNormals normals{
        {fixed.view().tree, fixed.view().normals, 1},
        {moving.view().tree, moving.view().normals, options_.method == Method::gicp ? 1 : stride}};
    launch_items(stream, (normals.first.count() + normals.second.count()) * search_threads(stream),
                 normals);
    const Array<Search> searches(stream, {moving.count() + kCoarsePoints});
    stream.fill(searches.buffer(), 0xFF);

    const Rigid3d from_source{Rotation::Identity(),
                              -source.origin - clouds.source.centre.cast<double>()};
    const Rigid3d to_target{Rotation::Identity(),
                            target.origin + clouds.target.centre.cast<double>()};
    const double spacing = max(resolution.spacing, kLeastSpacing * radius);
    const double max_distance =
        options_.max_distance.value_or(max(kStartDistance * radius, 4 * spacing));
    Schedule schedule = schedule_for(spacing, max_distance);
    const auto judged = static_cast<float>(max(2 * spacing, kJudgingDistance * radius));
    schedule.judging = {CloudPair::kAllPoints, 0, judged, {LossKind::tukey, judged / 4}};
    schedule.start = Rigid3f::from(to_target.inverse() * initial * from_source.inverse());
    schedule.radius = static_cast<float>(radius);
    // GICP is the most exact, but finds its way from far off less often.
    const Method coarse_method =
        options_.method == Method::gicp ? Method::point_to_plane : options_.method;
    const CloudPair pair{
        {moving.view(), fixed.view(), &searches.writable()[moving.count()], coarse_method, stride},
        {moving.view(), fixed.view(), searches.writable().data, options_.method, 1}};

    // A source that is larger than the target need not lie on it as a whole.
    const double shared = min(1.0, 1.0 * fixed.count() / moving.count());
    Alignment fit = judge(run_loop(stream, builder.get(), pair, schedule),
                          {options_.min_fitness * shared, options_.min_constraint, 0.02 * spacing});
    fit.target_from_source = to_target * fit.target_from_source * from_source;
    fit.pivot = to_target * fit.pivot;
    return {fit, resolution.voxel_size, max_distance, target.normals.empty()};
  }

 private:
  static constexpr std::size_t kMaxPoints = 1'000'000'000;
  static constexpr int kCoarsePoints = 1500;

  /// A few points close in from `max_distance`, and then all of them settle.
  Schedule schedule_for(double spacing, double max_distance) const {
    constexpr double kNearDistance = 2;        // In spacings.
    constexpr double kFineWidth = 0.5;         // In spacings.
    constexpr double kCoarseWidth = 0.25;      // In a phase's distance.
    constexpr double kCoarseTolerance = 0.02;  // In widths.
    constexpr double kFineTolerance = 0.004;
    constexpr double kHalvingsPerPhase = 1.5;
    Schedule schedule{};
    const auto phase = [&](int detail, double distance, LossKind loss, double width,
                           double tolerance) {
      return Phase{detail,
                   options_.max_iterations,
                   static_cast<float>(distance),
                   {loss, static_cast<float>(width)},
                   static_cast<float>(tolerance * width)};
    };
    const double near = min(kNearDistance * spacing, max_distance);
    const int steps =
        clamp(static_cast<int>(std::ceil(std::log2(max_distance / near) / kHalvingsPerPhase)), 1,
              Schedule::kMaxPhases - 2);
    for (int i = 0; i <= steps; ++i) {
      const double distance = max_distance * std::pow(near / max_distance, 1.0 * i / steps);
      schedule.add(phase(CloudPair::kSomePoints, distance, LossKind::cauchy,
                         distance * kCoarseWidth, kCoarseTolerance));
    }
    const double width = kFineWidth * spacing;
    const bool is_of_points = options_.method == Method::point_to_point;
    schedule.add(phase(CloudPair::kAllPoints, near,
                       options_.refine ? LossKind::tukey : LossKind::huber,
                       is_of_points ? near : width, kFineTolerance));
    return schedule;
  }

  Options options_;
};

}  // namespace

void register_icp(Registrar& registrar) {
  registrar.add<Icp>("icp", RunsOn::cpu_and_cuda, "Aligns two point clouds by ICP.");
}

}  // namespace epiloom::icp
