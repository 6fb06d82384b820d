#pragma once

#include "contender.hpp"

namespace epiloom::benchmarking {

/// All alternatives on one input.
class Trial {
 public:
  struct Result {
    Json report;    ///< The input's entry in `bench.json`.
    Json previews;  ///< By the name of the alternative.
  };
  /// An alternative's runs so far, or why it has dropped out.
  struct Row {
    const Alternative& alternative;
    Json identity;
    std::unique_ptr<Contender> contender;
    std::vector<StageStatus> runs;
    std::vector<std::string> warnings;
    Contender::Assessment assessment;
    std::string error;
  };

  /// Runs the stages that the alternatives share, and throws if one of those fails.
  Trial(const Config& config, const Input& input, const Registry& registry, const Device& chosen,
        const Device& cpu, Observer& observer);

  /// Solvers are timed against `best_cost`, or else against the lowest that one reaches.
  Result run(std::optional<double> best_cost);

 private:
  const Config& config_;
  Observer& observer_;
  HeldStages held_;
  LoneStage lone_;
  std::vector<Row> rows_;
};

}  // namespace epiloom::benchmarking
