// Stages that break their contracts: a matcher that is `sgm` but for one chosen fault, and for the
// other interfaces stages that do no work.

#include "epiloom/bundle_adjuster.hpp"
#include "epiloom/depth_fusion.hpp"
#include "epiloom/multi_view_stereo.hpp"
#include "epiloom/registry.hpp"
#include "epiloom/stereo_matcher.hpp"

namespace {

using namespace epiloom;

class FaultyMatcher final : public StereoMatcher {
 public:
  enum class Fault : std::uint8_t { none, shape, nan, drift, threads, deaf, shared, bias };
  struct Options {
    Fault fault = Fault::none;

    static auto fields() {
      return std::tuple{
          Field{"fault",
                &Options::fault,
                {"none", "shape", "nan", "drift", "threads", "deaf", "shared", "bias"},
                "What it does wrong."}};
    }
  };

  explicit FaultyMatcher(const Options& options) : StereoMatcher({}), fault_(options.fault) {
    newest = this;
  }

 private:
  DisparityMap match(const Stream& stream, const StereoPair& pair,
                     DisparityRange range) const override {
    if (fault_ == Fault::shape && pair.left.width() % 2 == 1) return {{stream, {1, 1}}};
    DisparityMap map = sgm_->run(fault_ == Fault::deaf ? Stream() : stream, pair, range);
    float& corner = map.disparity.writable()[0];
    if (fault_ == Fault::nan) corner = NAN;
    if (fault_ == Fault::drift) corner = float(range.first + min(runs_++, 2) % 2);
    if (fault_ == Fault::threads) corner = float(range.first + stream.device().threads());
    if (fault_ == Fault::shared) corner = float(range.first + (newest == this ? 0 : 1));
    if (fault_ == Fault::bias) {
      std::fill_n(&corner, map.disparity.shape().count(), float(range.first));
    }
    return map;
  }

  static inline const FaultyMatcher* newest = nullptr;
  Fault fault_;
  mutable int runs_ = 0;
  std::shared_ptr<StereoMatcher> sgm_ = Registry().create_as<StereoMatcher>("sgm");
};

struct NoMaps final : MultiViewStereo {
  using Options = NoOptions;

  explicit NoMaps(const Options& /*options*/) {}
  DepthMaps plan_depth(Planner& /*planner*/, const Scene& /*scene*/) const override { return {}; }
};

struct NoPoints final : DepthFusion {
  using Options = NoOptions;

  explicit NoPoints(const Options& /*options*/) {}
  Cloud plan_cloud(Planner&, const Scene&, const DepthMaps&) const override { return {}; }
};

struct NoSteps final : BundleAdjuster {
  using Options = AdjustOptions;

  explicit NoSteps(const Options& options) : BundleAdjuster(options) {}
  Solution solve(const Stream& /*stream*/, const SolverTask& task) const override {
    return {task.problem.start, StopReason::converged, {{.cost = 1}, {.cost = 2}}};
  }
};

}  // namespace

EPILOOM_PLUGIN(registrar) {
  registrar.add<FaultyMatcher>("faulty_matcher", RunsOn::cpu, "Breaks one rule.");
  registrar.add<NoMaps>("no_maps", RunsOn::cpu, "Returns no depth map.");
  registrar.add<NoPoints>("no_points", RunsOn::cpu, "Returns no point.");
  registrar.add<NoSteps>("no_steps", RunsOn::cpu, "Returns its start, and a rising cost.");
}
