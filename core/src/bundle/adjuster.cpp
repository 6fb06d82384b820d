#include <fmt/format.h>

#include <map>
#include <set>

#include "epiloom/bundle_adjuster.hpp"
#include "epiloom/error.hpp"
#include "shares.hpp"
#include "steps.hpp"

namespace epiloom {

using namespace adjusting;

namespace {

std::vector<std::uint32_t> flagged_indices(const Flags& flags) {
  std::vector<std::uint32_t> indices;
  for (std::uint32_t i = 0; i < flags.size(); ++i) {
    if (flags[i]) indices.push_back(i);
  }
  return indices;
}

bool holds_an_axis(const PositionPrior& prior) { return prior.held != std::array<bool, 3>{}; }

void move_onto_held_axes(BundleProblem& problem, const Unknowns& unknowns) {
  for (const PositionPrior& prior : problem.centre_priors) {
    const int capture = problem.images[prior.index].capture;
    if (!holds_an_axis(prior) || !unknowns.poses[capture]) continue;
    Rigid3d& pose = problem.start.captures[capture].rig_from_world;
    Vec3d centre = pose.inverse().translation;
    for (int axis = 0; axis < 3; ++axis) {
      if (prior.held[axis]) centre[axis] = prior.position[axis];
    }
    pose.translation = pose.rotation * -centre;
  }
}

double prior_cost(const PositionPrior& prior, const Vec3d& position) {
  const Vec3d offset = position - prior.position;
  return Loss{Loss::Kind::huber, prior.huber_width}(offset.dot(prior.information * offset)).loss /
         2;
}

struct ResidualSums {
  std::size_t count = 0;
  double squares = 0;
  double largest_square = 0;
  double cost = 0;

  void add(const ResidualSums& other) {
    count += other.count;
    squares += other.squares;
    largest_square = std::max(largest_square, other.largest_square);
    cost += other.cost;
  }
  ResidualSummary summary() const {
    return {count, std::sqrt(squares / std::max(double(count), 1.0)), std::sqrt(largest_square)};
  }
};

}  // namespace

class BundleAdjuster::Run {
 public:
  Run(const BundleAdjuster& adjuster, const Stream& stream, const BundleProblem& problem)
      : adjuster_(adjuster), stream_(stream), problem_(problem) {}

  Adjustment run() && {
    counts_ = validate(device_, problem_);
    if (!problem_.check_points.empty()) {
      Flags is_check(problem_.start.points.size());
      for (const CheckPoint& check : problem_.check_points) is_check[check.point] = 1;
      leave_out([&](std::size_t i) { return is_check[problem_.observations[i].point]; });
    }
    adjust();
    if (options_.max_reproj_error || options_.min_triangulation_angle) filter();
    if (!problem_.check_points.empty()) triangulate_check_points();
    const Reprojection solved(problem_.images, result_.state);
    measure_residuals(solved);
    measure_movement(solved);
    return std::move(result_);
  }

 private:
  /// What the solver gets: the caller's problem, until something has to differ.
  const BundleProblem& current() const { return changed_ ? *changed_ : problem_; }

  template <class Predicate>
  void leave_out(const Predicate& is_left_out) {
    left_out_.resize(problem_.observations.size());
    for_each_index(device_, left_out_, [&](std::size_t i) { left_out_[i] |= is_left_out(i); });
    changed_ = without(problem_, left_out_);
    if (!result_.iterations.empty()) changed_->start = result_.state;
    if (changed_->observations.empty()) {
      throw InputError(
          "no observation is left without the check points, the images that have too few, and "
          "what the filter removed");
    }
    counts_ = validate(device_, *changed_);
  }

  Selection select() {
    while (true) {
      Selection selection = select_unknowns(problem_, options_, counts_);
      const Flags& idle = selection.idle_images;
      bool is_settled = true;
      for (std::size_t i = 0; i < idle.size(); ++i) is_settled &= !idle[i] || counts_[i] == 0;
      if (is_settled) return selection;
      // Held at a wrong pose, they would bend the rest.
      leave_out([&](std::size_t i) { return idle[problem_.observations[i].image]; });
    }
  }

  void adjust() {
    Selection selection = select();
    if (std::ranges::count(counts_, 0U) == std::ssize(counts_)) {
      throw InputError("every observation has the weight 0");
    }
    if (std::ranges::any_of(problem_.centre_priors, holds_an_axis)) {
      if (!changed_) changed_ = problem_;
      move_onto_held_axes(*changed_, selection.unknowns);
    }
    const SolverTask task{current(),
                          selection.unknowns,
                          loss_,
                          options_.max_num_iterations,
                          options_.function_tolerance,
                          start_};
    Solution solution = adjuster_.solve(stream_, task);
    if (solution.reason == StopReason::invalid_start) refuse_start();
    return_to_frame(device_, task, counts_, solution.state);

    result_.state = std::move(solution.state);
    result_.reason = solution.reason;
    result_.iterations.insert(result_.iterations.end(),
                              solution.iterations.begin() + (result_.iterations.empty() ? 0 : 1),
                              solution.iterations.end());
    result_.unconstrained_cameras = std::move(selection.unconstrained_cameras);
  }

  [[noreturn]] void refuse_start() const {
    const Reprojection start(problem_.images, current().start);
    for (std::size_t i = 0; i < problem_.observations.size(); ++i) {
      const Observation& seen = problem_.observations[i];
      if (is_flagged(left_out_, i) || std::isfinite(start.residual_px(seen).squaredNorm()))
        continue;
      throw InputError(fmt::format(
          "observation {}: point {} has no pixel in image {}; does it lie in the camera's plane?",
          i, seen.point, seen.image));
    }
    throw InputError("the cost of the start is not finite; are some numbers far too large?");
  }

  void filter() {
    const Outliers outliers = find_outliers(device_, problem_, result_.state, options_, left_out_);
    result_.removed_observations = flagged_indices(outliers.observations);
    result_.removed_points = flagged_indices(outliers.points);
    if (result_.removed_observations.empty()) return;
    leave_out([&](std::size_t i) { return outliers.observations[i]; });
    adjust();
  }

  /// Solves for them alone, from where they were surveyed.
  void triangulate_check_points() {
    BundleState& state = result_.state;
    BundleProblem checks{.start = {state.cameras, state.sensors_from_rigs, state.captures},
                         .images = problem_.images};
    std::map<std::uint32_t, std::uint32_t> check_of_point;
    for (const CheckPoint& check : problem_.check_points) {
      check_of_point[check.point] = checks.start.points.size();
      checks.start.points.push_back(check.position);
    }
    std::vector<std::set<std::uint32_t>> seen_by(check_of_point.size());
    for (const std::uint32_t i : flagged_indices(left_out_)) {
      const Observation& seen = problem_.observations[i];
      const auto check = check_of_point.find(seen.point);
      if (check == check_of_point.end() || counts_[seen.image] == 0) continue;
      checks.observations.push_back({seen.image, check->second, seen.x_px, seen.y_px});
      checks.weights.push_back(static_cast<float>(weight_of(problem_, i)));
      if (checks.weights.back() > 0) seen_by[check->second].insert(seen.image);
    }
    if (checks.observations.empty()) return;

    const Unknowns points_only{std::vector<std::uint16_t>(state.cameras.size()),
                               Flags(state.sensors_from_rigs.size()), Flags(state.captures.size()),
                               Flags(state.captures.size())};
    const Solution found = adjuster_.solve(
        stream_,
        {.problem = checks, .unknowns = points_only, .function_tolerance = 1e-12, .start = start_});
    if (found.reason == StopReason::invalid_start) {
      throw InputError("the surveyed position of a check point has no pixel in one of its images");
    }
    for (const auto& [point, check] : check_of_point) {
      if (seen_by[check].size() < 2) continue;
      state.points[point] = found.state.points[check];
      result_.check_errors.push_back(
          {static_cast<int>(point), state.points[point] - checks.start.points[check]});
    }
  }

  void measure_residuals(const Reprojection& solved) {
    const BundleProblem& problem = current();
    const int shares = share_count(problem.observations.size());
    std::vector<std::vector<ResidualSums>> sums(shares);
    for_each_share(device_, shares, [&](const Share& share) {
      sums[share.index].resize(problem.images.size());
      share.for_each(problem.observations, [&](std::size_t i) {
        const double weight = weight_of(problem, i);
        if (weight == 0) return;
        const double squared = solved.residual_px(problem.observations[i]).squaredNorm();
        sums[share.index][problem.observations[i].image].add(
            {1, squared, squared, loss_of(problem, i, loss_)(weight * squared).loss / 2});
      });
    });
    ResidualSums total;
    for (std::size_t image = 0; image < problem.images.size(); ++image) {
      ResidualSums of_image;
      for (const std::vector<ResidualSums>& share : sums) of_image.add(share[image]);
      result_.residuals_by_image.push_back(of_image.summary());
      if (of_image.count == 0) result_.unconstrained_images.push_back(static_cast<int>(image));
      total.add(of_image);
    }
    for (const PositionPrior& prior : problem.centre_priors) {
      total.cost += prior_cost(prior, solved.placement(prior.index).centre);
    }
    for (const PositionPrior& prior : problem.control_points) {
      const Vec3d& position = result_.state.points[prior.index];
      total.cost += prior_cost(prior, position);
      result_.control_errors.push_back({prior.index, position - prior.position});
    }
    std::ranges::sort(result_.control_errors, {}, &PointError::point);
    result_.residuals = total.summary();
    result_.final_cost = total.cost;
  }

  void measure_movement(const Reprojection& solved) {
    const Reprojection start(problem_.images, problem_.start);
    Movement& movement = result_.movement;
    for (std::size_t image = 0; image < problem_.images.size(); ++image) {
      const Placement<double>& from = start.placement(image);
      const Placement<double>& to = solved.placement(image);
      const double distance = (to.centre - from.centre).norm();
      const double angle = Rotation(to.from_world).angularDistance(Rotation(from.from_world));
      movement.mean_distance += distance / static_cast<double>(problem_.images.size());
      movement.max_distance = std::max(movement.max_distance, distance);
      movement.max_angle_deg = std::max(movement.max_angle_deg, angle / radians(1));
    }
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const BundleAdjuster& adjuster_;
  const Stream& stream_;
  const BundleProblem& problem_;
  const Device& device_ = stream_.device();
  const AdjustOptions& options_ = adjuster_.options_;
  Loss loss_{options_.loss, options_.loss_width};

  std::optional<BundleProblem> changed_;
  Flags left_out_;  ///< For each of the caller's observations; or empty.
  Counts counts_;
  Adjustment result_;
};

Adjustment BundleAdjuster::run(const Stream& stream, const BundleProblem& problem) const {
  return Run(*this, stream, problem).run();
}

}  // namespace epiloom
