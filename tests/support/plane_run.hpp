#pragma once

#include "program.hpp"
#include "stages.hpp"
#include "workspace.hpp"

namespace epiloom::test {

/// The plane as a workspace, for the program to run on. Change `scene` first, then `write` it.
struct PlaneRun {
  explicit PlaneRun(const PlaneOptions& options = {}) : scene(plane_scene(options)) {}

  /// With the exact maps too, which `fuse` reads and `dense` ignores.
  void write() const { write_dense_workspace(input, scene); }
  fs::path image(int view) const { return input / "images" / scene.model.views[view].name; }

  Json run(const std::string& pipeline, const Arguments& more = {}) const {
    return run_pipeline(pipeline, input, output, more);
  }
  std::string refusal(const std::string& pipeline, const Arguments& more = {}) const {
    return refused_run(pipeline, input, output, more);
  }
  PlyCloud cloud() const { return read_ply(output / "fused.ply"); }

  SceneData scene;
  TempFolder folder;
  fs::path input = folder / "in";
  fs::path output = folder / "out";
};

/// One percent of the plane's depth: 0.14 px of disparity between neighbouring views.
constexpr double kNearPlane = 0.04;

}  // namespace epiloom::test
