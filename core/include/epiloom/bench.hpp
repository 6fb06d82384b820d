#pragma once

#include "epiloom/pipeline.hpp"

namespace epiloom {

struct BenchRequest {
  std::string config;            ///< A JSON file, or the name of a built-in benchmark.
  std::vector<fs::path> inputs;  ///< Without any, the benchmark's built-in scene.
  fs::path output;
  std::vector<std::string> settings;  ///< Each `STAGE.KEY=VALUE`, for every alternative.
  std::vector<std::string> only;      ///< The alternatives to run; all if empty.
  std::optional<int> warmups;         ///< Instead of the config's, like `repeats`.
  std::optional<int> repeats;
  std::optional<double> best_cost;  ///< Instead of the lowest that an alternative reaches.
  fs::path baseline;                ///< An earlier `bench.json`, to find regressions against.
};

/// Times the alternatives for one stage, writes `bench.json` and returns its content.
Json run_bench(const BenchRequest& request, const Registry& registry, const DeviceOptions& device,
               Observer& observer);

}  // namespace epiloom
