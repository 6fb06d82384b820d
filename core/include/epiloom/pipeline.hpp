#pragma once

#include <chrono>

#include "epiloom/job.hpp"
#include "epiloom/registry.hpp"

namespace epiloom {

struct PipelineRequest {
  std::string pipeline;  ///< A JSON file, or the name of a built-in pipeline.
  fs::path input;
  fs::path output;
  std::vector<std::string> settings;  ///< Each `STAGE.KEY=VALUE`.
};

/// A pipeline whose types, options and wiring are known to be right.
struct Pipeline {
  struct Source {
    std::string stage;
    std::string port;
  };
  struct Step {
    std::string id;
    StageType type;
    std::map<std::string, Source> inputs;
    Json options;  ///< Defaults included.
  };

  std::vector<Step> steps;  ///< Each after those that it takes input from.

  /// Throws `InputError`, naming the file, the stage and the cause.
  static Pipeline load(const PipelineRequest& request, const Registry& registry);
  /// In the format that `load` reads.
  Json to_json() const;
};

/// A pipeline's stages, planned on their input.
class PipelineRun {
 public:
  /// Checks the input and writes nothing. `options.output` must be set.
  PipelineRun(Pipeline pipeline, const Registry& registry, const Device& device,
              const JobOptions& options);

  /// The work, what of it is done, and the memory and disk that the rest needs.
  Json describe() const;
  /// Does the work, writes `run.json` and returns its content.
  Json run();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Pipeline pipeline_;
  Device device_;
  fs::path record_path_;
  Json versions_;
  std::vector<std::unique_ptr<Stage>> stages_;
  Job job_;
  Forecast forecast_;
};

/// JSON as text; bytes that are not UTF-8, as in some file names, become U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace epiloom
