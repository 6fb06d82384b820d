#include "epiloom/bundle_adjuster.hpp"
#include "epiloom/plugin.hpp"
#include "linear_model.hpp"

namespace epiloom::bundle {
namespace {

class SchurPcg final : public BundleAdjuster {
 public:
  struct Options : AdjustOptions {
    LinearSolver linear_solver = LinearOptions().solver;
    int max_linear_solver_iterations = LinearOptions().max_steps;
    double forcing = LinearOptions().forcing;

    static auto fields() {
      return std::tuple_cat(
          AdjustOptions::fields(),
          std::tuple{Field{"linear_solver",
                           &Options::linear_solver,
                           {"auto", "implicit", "explicit", "dense"},
                           "How the reduced camera system is solved."},
                     Field{"max_linear_solver_iterations", &Options::max_linear_solver_iterations,
                           1, 1e6, "The most conjugate-gradient steps in an iteration."},
                     Field{"forcing", &Options::forcing, 0, 1,
                           "They stop when one gains less than this times their mean so far."}});
    }
  };

  explicit SchurPcg(const Options& options)
      : BundleAdjuster(options),
        linear_{options.linear_solver, options.max_linear_solver_iterations, options.forcing} {}

 protected:
  Solution solve(const Stream& stream, const SolverTask& task) const override {
    return minimize(stream, task, linear_);
  }

 private:
  LinearOptions linear_;
};

}  // namespace
}  // namespace epiloom::bundle

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::bundle::SchurPcg>(
      "schur_pcg", epiloom::RunsOn::cpu_and_cuda,
      "Bundle adjustment by Levenberg-Marquardt on the Schur complement.");
}
