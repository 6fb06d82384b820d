#pragma once

#include "epiloom/job.hpp"
#include "epiloom/registry.hpp"

namespace epiloom {

struct PipelineRequest {
  std::string pipeline;  ///< A JSON file, or the name of a built-in pipeline.
  fs::path input;
  fs::path output;
  std::vector<std::string> settings;  ///< Each `STAGE.KEY=VALUE`.
  std::vector<Json> changes;  ///< Each is merged over the `stages`, as by a file that extends them.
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
    Json options;                    ///< Defaults included.
    std::vector<std::string> after;  ///< The stages whose files it reads.
    int round = 0;                   ///< It is planned when all earlier rounds have run.
  };

  std::vector<Step> steps;  ///< Each after those that it takes input or files from.

  /// Throws `InputError`, naming the file, the stage and the cause.
  static Pipeline load(const PipelineRequest& request, const Registry& registry);
  /// These stages and all that they take input from; with `through_files`, also all that they come
  /// after.
  Pipeline needed_for(const std::vector<std::string>& ids, bool through_files = false) const;
  /// In the format that `load` reads.
  Json to_json() const;
};

/// A pipeline's stages, planned on their input.
class PipelineRun {
 public:
  /// Checks the input and writes nothing. `options.output` must be set, and `registry` outlive it.
  PipelineRun(Pipeline pipeline, const Registry& registry, const Device& device,
              const JobOptions& options);
  PipelineRun(const PipelineRun&) = delete;
  PipelineRun& operator=(const PipelineRun&) = delete;
  ~PipelineRun();

  /// The work, what of it is done, and the memory and disk that the rest needs. Stages that wait
  /// for files have no figures yet.
  Json describe() const;
  /// Does the work, writes `run.json` and `report.html`, and returns the content of the first.
  Json run();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// JSON as text; bytes that are not UTF-8, as in some file names, become U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace epiloom
