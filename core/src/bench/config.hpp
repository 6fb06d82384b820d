#pragma once

#include "epiloom/bench.hpp"
#include "placed_run.hpp"

namespace epiloom::benchmarking {

struct Alternative {
  std::string name;
  std::optional<Backend> backend;      ///< Without it, the best that the stage and the device have.
  std::optional<DataPlace> placement;  ///< Without it, the engine runs the stage.
  Pipeline pipeline;
};

/// A benchmark file, with what the request changes in it.
struct Config {
  std::string stage;
  int warmups = 0;
  int repeats = 0;
  std::string per;  ///< The metric that counts what one run works through; may be empty.
  std::vector<Alternative> alternatives;  ///< Their pipelines differ only in `stage`.

  /// Throws `InputError`, naming the file, the alternative and the cause.
  static Config load(const BenchRequest& request, const Registry& registry);
};

}  // namespace epiloom::benchmarking
