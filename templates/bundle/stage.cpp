#include "epiloom/bundle_adjuster.hpp"
#include "epiloom/bundle_reprojection.hpp"
#include "epiloom/error.hpp"
#include "epiloom/plugin.hpp"
#include "epiloom/small_math.hpp"

using namespace epiloom;

/// Improves each pose and then each point on its own. Intrinsics and rigs stay as they came.
struct Alternation {
  using Observations = std::vector<std::size_t>;

  const SolverTask& task;
  double damping;
  BundleState state = task.problem.start;

  Vec2d residual(std::size_t i) const {
    const Observation& seen = task.problem.observations[i];
    const BundleImage& image = task.problem.images[seen.image];
    const Camera& camera = state.cameras[image.camera];
    Vec3d point = state.captures[image.capture].rig_from_world * state.points[seen.point];
    if (image.sensor >= 0) point = state.sensors_from_rigs[image.sensor] * point;
    return std::sqrt(weight_of(task.problem, i)) *
           reprojection_residual(camera.model, camera.parameters.data(), point, seen.x_px,
                                 seen.y_px);
  }
  Loss::Value loss(std::size_t i) const {
    return loss_of(task.problem, i, task.loss)(residual(i).squaredNorm());
  }
  double cost(const Observations& observations) const {
    double sum = 0;
    for (const std::size_t i : observations) sum += loss(i).loss / 2;
    return sum;
  }

  static Vec3d moved(const Vec3d& point, const Vector<3>& by) {
    return point + Vec3d(by[0], by[1], by[2]);
  }
  static Rigid3d moved(const Rigid3d& pose, const Vector<6>& by) {
    return Rigid3d{Rotation(2, by[0], by[1], by[2]).normalized(), {by[3], by[4], by[5]}} * pose;
  }

  /// One damped Gauss-Newton step with numeric derivatives, kept if it lowers the cost.
  template <int N, class Block>
  void improve(Block& block, const Observations& observations) {
    constexpr float kNudge = 1e-6F;
    const Block start = block;
    Triangle<N, double> hessian{};
    Vector<N> descent{};
    for (const std::size_t i : observations) {
      const Vec2d error = residual(i);
      const double weight = loss(i).slope;
      std::array<Vec2d, N> slopes;
      for (int row = 0; row < N; ++row) {
        Vector<N> nudge{};
        nudge[row] = kNudge;
        block = moved(start, nudge);
        slopes[row] = (residual(i) - error) / kNudge;
        descent[row] -= float(weight * slopes[row].dot(error));
        for (int k = 0; k <= row; ++k) hessian(row, k) += weight * slopes[row].dot(slopes[k]);
      }
      block = start;
    }
    for (int row = 0; row < N; ++row) hessian(row, row) *= 1 + damping;
    const auto factor = InverseFactor<N>::of(hessian, 1e-12);
    const double before = cost(observations);
    block = moved(start, factor.finish_solve(factor.whiten(descent)));
    if (!(cost(observations) < before)) block = start;
  }

  Solution run(const Device& device) {
    Observations all;
    std::vector<Observations> of_pose(state.captures.size());
    std::vector<Observations> of_point(state.points.size());
    for (const Observation& seen : task.problem.observations) {
      of_pose[task.problem.images[seen.image].capture].push_back(all.size());
      of_point[seen.point].push_back(all.size());
      all.push_back(all.size());
    }
    const Unknowns& free = task.unknowns;
    std::vector<Iteration> iterations;
    for (double last = INFINITY;;) {
      const double now = min(cost(all), last);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - task.start;
      iterations.push_back({now, elapsed.count()});
      if (!std::isfinite(now)) return {state, StopReason::invalid_start, iterations};
      if (last - now <= task.function_tolerance * now) {
        return {state, StopReason::converged, iterations};
      }
      if (std::ssize(iterations) > task.max_iterations) {
        return {state, StopReason::max_iterations, iterations};
      }
      last = now;
      device.parallel_for(int(of_pose.size()), [&](int i) {
        if (free.poses[i]) improve<6>(state.captures[i].rig_from_world, of_pose[i]);
      });
      device.parallel_for(int(of_point.size()), [&](int i) {
        if (free.points.empty() || free.points[i]) improve<3>(state.points[i], of_point[i]);
      });
    }
  }
};

class AlternatingAdjuster final : public BundleAdjuster {
 public:
  struct Options : AdjustOptions {
    double damping = 1e-4;

    static auto fields() {
      const Field damping{"damping", &Options::damping, 0, 1e6, "A larger one shortens the steps."};
      return std::tuple_cat(AdjustOptions::fields(), std::tuple{damping});
    }
  };

  explicit AlternatingAdjuster(const Options& options)
      : BundleAdjuster(options), options_(options) {}

 private:
  Solution solve(const Stream& stream, const SolverTask& task) const override {
    const BundleProblem& problem = task.problem;
    if (!problem.centre_priors.empty() || !problem.control_points.empty() ||
        std::ranges::any_of(problem.images, std::identity(), &BundleImage::readout_s)) {
      throw InputError("this solver takes neither priors nor rolling shutters");
    }
    return Alternation{task, options_.damping}.run(stream.device());
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<AlternatingAdjuster>("@NAME@", RunsOn::cpu, "Refines poses and points in turn.");
}
