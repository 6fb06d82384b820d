#pragma once

#include "epiloom/collections.hpp"
#include "epiloom/job.hpp"
#include "epiloom/registry.hpp"
#include "scenes/plane.hpp"

namespace epiloom::test {

/// The built-in plugins and `numbers`, whatever `EPILOOM_PLUGIN_PATH` holds.
const Registry& registry();

/// Plans stages on one job in memory, and runs it.
class StageRunner {
 public:
  explicit StageRunner(const Device& device) : job_(device) {}

  /// The stage's id is its type.
  Ports add(const std::string& type, const Json& options, const Ports& inputs = {});
  /// Data in host memory, as a stage would hand it on.
  template <class T>
  Pending<T> hold(const T& value) {
    return holder_.add({.name = std::to_string(held_++)}, [value](Task&) { return value; });
  }
  Scene hold(const SceneData& scene);
  DepthMaps hold(const std::vector<DepthMap>& maps);

  /// Runs the job for these results.
  SceneData fetch(const Scene& scene, const DepthMaps& truth = {});
  Job& job() { return job_; }

 private:
  std::vector<std::unique_ptr<Stage>> stages_;
  Job job_;
  Planner& holder_ = job_.add_stage({.id = "held", .runs_on_cuda = false});
  int held_ = 0;
};

/// The `synthetic` stage's scene and truth, after `undistort` has chosen the views' sources.
/// `options` are merged over 4 views of 160x120.
SceneData synthetic_scene(const Device& device, const Json& options = Json::object());

}  // namespace epiloom::test
