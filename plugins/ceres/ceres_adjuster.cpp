#include <ceres/loss_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>
#include <glog/logging.h>

#include <bit>
#include <map>

#include "costs.hpp"
#include "epiloom/bundle_adjuster.hpp"
#include "epiloom/bundle_reprojection.hpp"
#include "epiloom/error.hpp"
#include "epiloom/plugin.hpp"

namespace epiloom::reference {
namespace {

enum class LinearSolver : std::uint8_t { automatic, dense_schur, sparse_schur, iterative_schur };

constexpr std::size_t kMostCapturesForDense = 100;
constexpr double kMostNeighboursForSparse = 200;

/// With how many images an image shares points, from a sample of eight.
double mean_neighbours(const BundleProblem& problem) {
  constexpr unsigned kSamples = 8;
  std::vector<std::uint8_t> images(problem.images.size());
  for (unsigned i = 0; i < kSamples; ++i)
    images[images.size() * (2 * i + 1) / (2 * kSamples)] |= 1U << i;
  std::vector<std::uint8_t> points(problem.start.points.size());
  for (const Observation& seen : problem.observations) points[seen.point] |= images[seen.image];
  for (const Observation& seen : problem.observations) images[seen.image] |= points[seen.point];
  double sum = 0;
  for (const std::uint8_t samples : images) sum += std::popcount(samples);
  return sum / kSamples;
}

ceres::LinearSolverType choose(LinearSolver wanted, const BundleProblem& problem) {
  if (wanted == LinearSolver::dense_schur) return ceres::DENSE_SCHUR;
  if (wanted == LinearSolver::sparse_schur) return ceres::SPARSE_SCHUR;
  if (wanted == LinearSolver::iterative_schur) return ceres::ITERATIVE_SCHUR;
  if (problem.start.captures.size() <= kMostCapturesForDense) return ceres::DENSE_SCHUR;
  return mean_neighbours(problem) <= kMostNeighboursForSparse ? ceres::SPARSE_SCHUR
                                                              : ceres::ITERATIVE_SCHUR;
}

/// A task as Ceres sees it. Solving changes `points` and the blocks.
class CeresProblem {
 public:
  CeresProblem(const SolverTask& task, const Blocks& blocks, std::vector<Vec3d>& points) {
    const BundleProblem& given = task.problem;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const bool is_free = task.unknowns.points.empty() || task.unknowns.points[i];
      add_point(points[i], is_free);
    }
    add_point(no_point_, false);
    for (std::size_t i = 0; i < given.observations.size(); ++i) {
      const Observation& seen = given.observations[i];
      const ImageParameters& image = blocks.of(seen.image);
      if (const double weight = weight_of(given, i); weight > 0) {
        add(observation_cost(image, seen, weight), loss_of(given, i, task.loss), image.blocks,
            points[seen.point]);
      }
    }
    for (const PositionPrior& prior : given.centre_priors) {
      const ImageParameters& image = blocks.of(prior.index);
      add(centre_cost(image, prior), {Loss::Kind::huber, prior.huber_width}, image.blocks,
          no_point_);
    }
    for (const PositionPrior& prior : given.control_points) {
      add(control_cost(prior), {Loss::Kind::huber, prior.huber_width}, {}, points[prior.index]);
    }
    for (std::size_t image = 0; image < given.images.size(); ++image) {
      for (Block* block : blocks.of(image).blocks) {
        problem_.AddParameterBlock(block->values.data(), static_cast<int>(block->slots.size()));
        ordering_->AddElementToGroup(block->values.data(), 1);
      }
    }
  }

  ceres::Solver::Summary solve(ceres::Solver::Options options) {
    options.linear_solver_ordering = ordering_;
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem_, &summary);
    return summary;
  }

 private:
  static ceres::Problem::Options problem_options() {
    ceres::Problem::Options options;
    options.cost_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;  // It would keep them in a map.
    options.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
    options.disable_all_safety_checks = true;
    return options;
  }

  void add_point(Vec3d& point, bool is_free) {
    problem_.AddParameterBlock(point.data(), 3);
    if (!is_free) problem_.SetParameterBlockConstant(point.data());
    ordering_->AddElementToGroup(point.data(), 0);
  }

  ceres::LossFunction* function_for(const Loss& loss) {
    if (loss.kind == Loss::Kind::squares || std::isinf(loss.width)) return nullptr;
    std::unique_ptr<ceres::LossFunction>& function = losses_[{loss.kind, loss.width}];
    if (function) return function.get();
    if (loss.kind == Loss::Kind::huber) function = std::make_unique<ceres::HuberLoss>(loss.width);
    if (loss.kind == Loss::Kind::cauchy) function = std::make_unique<ceres::CauchyLoss>(loss.width);
    return function.get();
  }

  void add(std::unique_ptr<ceres::CostFunction> cost, const Loss& loss,
           const std::vector<Block*>& blocks, Vec3d& point) {
    std::array<double*, 4> parameters{};
    int count = 0;
    for (Block* block : blocks) parameters.at(count++) = block->values.data();
    parameters.at(count++) = point.data();
    problem_.AddResidualBlock(costs_.emplace_back(std::move(cost)).get(), function_for(loss),
                              parameters.data(), count);
  }

  Vec3d no_point_ = Vec3d::Zero();
  std::vector<std::unique_ptr<ceres::CostFunction>> costs_;
  std::map<std::pair<Loss::Kind, double>, std::unique_ptr<ceres::LossFunction>> losses_;
  ceres::Problem problem_{problem_options()};
  std::shared_ptr<ceres::ParameterBlockOrdering> ordering_ =
      std::make_shared<ceres::ParameterBlockOrdering>();
};

class IterationLog final : public ceres::IterationCallback {
 public:
  IterationLog(const Device& device, const SolverTask& task, std::vector<Iteration>& iterations)
      : device_(device), task_(task), iterations_(iterations) {}

  void add(double cost, int linear_steps) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - task_.start;
    iterations_.push_back({cost, elapsed.count(), linear_steps});
  }

  ceres::CallbackReturnType operator()(const ceres::IterationSummary& step) override try {
    device_.throw_if_interrupted();
    const double lowest = iterations_.empty() ? step.cost : iterations_.back().cost;
    add(step.step_is_successful ? min(step.cost, lowest) : lowest, step.linear_solver_iterations);
    return ceres::SOLVER_CONTINUE;
  } catch (const Cancelled&) {
    return ceres::SOLVER_ABORT;
  }

 private:
  const Device& device_;
  const SolverTask& task_;
  std::vector<Iteration>& iterations_;
};

class CeresAdjuster final : public BundleAdjuster {
 public:
  struct Options : AdjustOptions {
    LinearSolver linear_solver = LinearSolver::automatic;

    static auto fields() {
      return std::tuple_cat(
          AdjustOptions::fields(),
          std::tuple{Field{"linear_solver",
                           &Options::linear_solver,
                           {"auto", "dense_schur", "sparse_schur", "iterative_schur"},
                           "auto goes by the number of captures and how many overlap."}});
    }
  };

  explicit CeresAdjuster(const Options& options)
      : BundleAdjuster(options), linear_solver_(options.linear_solver) {}

 protected:
  Solution solve(const Stream& stream, const SolverTask& task) const override {
    Solution solution{task.problem.start};
    const Blocks blocks(task);
    IterationLog log(stream.device(), task, solution.iterations);

    ceres::Solver::Options options;
    options.linear_solver_type = choose(linear_solver_, task.problem);
    options.preconditioner_type = ceres::SCHUR_JACOBI;
    options.num_threads = stream.device().threads();
    options.max_num_iterations = task.max_iterations;
    options.function_tolerance = task.function_tolerance;
    options.parameter_tolerance = 0;  // It is relative to the coordinates, which may be UTM.
    options.max_num_consecutive_invalid_steps = 100;
    options.logging_type = ceres::SILENT;
    options.callbacks = {&log};
    if (std::string fault; !options.IsValid(&fault)) throw std::runtime_error("Ceres: " + fault);

    const ceres::Solver::Summary summary =
        CeresProblem(task, blocks, solution.state.points).solve(options);
    stream.device().throw_if_interrupted();
    if (!summary.IsSolutionUsable() && !solution.iterations.empty()) {
      throw std::runtime_error("Ceres: " + summary.message);
    }
    if (solution.iterations.empty()) log.add(summary.initial_cost, 0);
    solution.reason = stop_reason(summary, options);
    blocks.store(solution.state);
    return solution;
  }

 private:
  static StopReason stop_reason(const ceres::Solver::Summary& summary,
                                const ceres::Solver::Options& options) {
    if (!summary.IsSolutionUsable() || !std::isfinite(summary.initial_cost)) {
      return StopReason::invalid_start;
    }
    if (summary.termination_type == ceres::NO_CONVERGENCE) return StopReason::max_iterations;
    const bool is_stuck =
        !summary.iterations.empty() &&
        summary.iterations.back().trust_region_radius <= options.min_trust_region_radius;
    return is_stuck ? StopReason::no_progress : StopReason::converged;
  }

  LinearSolver linear_solver_;
};

}  // namespace
}  // namespace epiloom::reference

EPILOOM_PLUGIN(registrar) {
  FLAGS_minloglevel = google::GLOG_FATAL;  // Ceres logs each rejected factorisation.
  registrar.add<epiloom::reference::CeresAdjuster>(
      "ceres", epiloom::RunsOn::cpu, "Bundle adjustment by Ceres Solver: the reference.");
}
