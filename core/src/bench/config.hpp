#pragma once

#include "epiloom/bench.hpp"
#include "placed_run.hpp"

namespace epiloom::benchmarking {

/// One row of the table: an alternative of the file, or one combination of its grid.
struct Alternative {
  std::string name;
  std::optional<Backend> backend;      ///< Without it, the best that the stage and the device have.
  std::optional<DataPlace> placement;  ///< Without it, the engine runs the stage.
  PipelineRequest request;             ///< All but the input.
  bool has_own_stages = false;
  fs::path scratch;  ///< Its `${output}` if it runs outside programs; otherwise empty.
};

struct Input {
  std::string name;
  fs::path path;  ///< Empty for the built-in scene.
};

/// A benchmark file, with what the request changes in it.
struct Config {
  std::string stage;
  int warmups = 0;
  int repeats = 0;
  std::string per;    ///< The metric that counts what one run works through; may be empty.
  std::string score;  ///< The stage whose metrics are the accuracy; may be empty.
  Json accuracy;      ///< For each metric to show and judge, whether `lower` or `higher` is better.
  std::vector<Input> inputs;
  std::vector<Alternative> alternatives;

  /// Throws `InputError`, naming the file, the alternative and the cause.
  static Config load(const BenchRequest& request, const Registry& registry);

  /// `stage`, and `score` if there is one.
  std::vector<std::string> goals() const;
  /// Only the stages that the goals need.
  Pipeline pipeline_of(const Alternative& alternative, const Input& input,
                       const Registry& registry) const;
};

inline const Pipeline::Step& step_of(const Pipeline& pipeline, const std::string& id) {
  return *std::ranges::find(pipeline.steps, id, &Pipeline::Step::id);
}

inline bool has_step(const Pipeline& pipeline, const std::string& id) {
  return std::ranges::count(pipeline.steps, id, &Pipeline::Step::id) > 0;
}

}  // namespace epiloom::benchmarking
