#include "sgm.hpp"

#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "estimates.hpp"
#include "filter_options.hpp"
#include "stages.hpp"

namespace epiloom::stereo {
namespace {

class Sgm final : public StereoMatcher {
 public:
  struct Options : FilterOptions {
    int paths = 4;
    int p1 = 16;
    int p2 = 72;
    int p2_at_edges = 20;
    int p2_drop = 4;
    std::optional<int> max_strip_rows;

    static auto fields() {
      using O = Options;
      return std::tuple_cat(
          FilterOptions::fields(),
          std::tuple{
              Field{"paths", &O::paths, 4, 8, "4 along rows and columns, or 8 with the diagonals."},
              Field{"p1", &O::p1, 0, kMaxPenalty,
                    "The penalty for a step of one disparity, in census bits."},
              Field{"p2", &O::p2, 0, kMaxPenalty, "The penalty for a larger jump."},
              Field{"p2_drop", &O::p2_drop, 0, kMaxPenalty,
                    "How much `p2` drops for each grey level between two pixels."},
              Field{"p2_at_edges", &O::p2_at_edges, 0, kMaxPenalty, "How low it drops."},
              Field{"max_strip_rows", &O::max_strip_rows, 1, 65'500,
                    "The most rows worked on at once. It sets memory and speed, not the result.",
                    Affects::plan_only}});
    }
  };

  explicit Sgm(const Options& options) : StereoMatcher(options), options_(options) {
    if (options.paths != 4 && options.paths != kMaxPaths)
      throw InputError(fmt::format("option \"paths\" is {}; use 4 or 8", options.paths));
  }

 protected:
  DisparityMap match(const Stream& stream, const StereoPair& pair,
                     DisparityRange range) const override {
    const Descriptors descriptors(stream, pair, MatchingCost::census);
    Estimates estimates(stream, pair.left.pixels.shape, range, options_);
    const SgmProblem problem{
        descriptors.view(), range, options_.paths, options_.p1,
        EdgeAware{options_.p2, min(options_.p2_at_edges, options_.p2), options_.p2_drop}};
    auto* run = run_sgm_on_cpu;
#ifdef EPILOOM_WITH_CUDA
    if (stream.backend() == Backend::cuda) run = run_sgm_on_cuda;
#endif
    run(stream, problem, options_.max_strip_rows.value_or(pair.left.height()), estimates);
    return estimates.finish();
  }
  bool gives_confidence() const override { return options_.confidence; }

 private:
  Options options_;
};

}  // namespace

void register_sgm(Registrar& registrar) {
  registrar.add<Sgm>("sgm", RunsOn::cpu_and_cuda, "Semi-global matching on a census cost.");
}

}  // namespace epiloom::stereo
