#pragma once

#include "config.hpp"
#include "lone_stage.hpp"

namespace epiloom::benchmarking {

/// An alternative at work on one input. The files of its programs go when it does.
class Contender {
 public:
  struct Assessment {
    std::map<std::string, double> scores;
    std::map<std::string, double> own_metrics;  ///< Of the benchmarked stage.
    std::vector<std::string> warnings;
    Json previews;
  };

  /// Has `held` run what it needs. `device` is the one for its stage and for those after it.
  Contender(const Config& config, const Alternative& alternative, Pipeline pipeline,
            const Registry& registry, Device device, HeldStages& held);
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  ~Contender();

  /// The status has one stage: the benchmarked one, or all that run programs as one.
  JobStatus run_timed(LoneStage& lone);
  /// Runs the stage once more, with the score stage and those between.
  Assessment assess() const;
  /// The commands of its outside programs.
  Json programs() const;

 private:
  JobStatus run_programs() const;
  /// Of the stages of `part` that are not held.
  Outputs plan(Job& job, const Pipeline& part, bool writes_files) const;

  const Config& config_;
  const Alternative& alternative_;
  Pipeline pipeline_;
  Device device_;
  const HeldStages& held_;
  Outputs held_outputs_;
  std::map<std::string, std::unique_ptr<Stage>> stages_;  ///< Those that are not held.
  std::optional<PlacedRun> placed_;
};

/// The stages that neither depend on `stage` nor have to do with files between stages.
Pipeline independent_part(Pipeline pipeline, const std::string& stage);

}  // namespace epiloom::benchmarking
