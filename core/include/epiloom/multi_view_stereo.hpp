#pragma once

#include "epiloom/collections.hpp"
#include "epiloom/stage.hpp"

namespace epiloom {

/// Estimates a depth map for each view that has sources. Cameras must be free of distortion.
class MultiViewStereo : public Stage {
 public:
  static Interface interface() {
    return {"mvs", {Port::of<Scene>("scene")}, {Port::of<DepthMaps>("depth")}};
  }

  virtual DepthMaps plan_depth(Planner& planner, const Scene& scene) const = 0;
  Ports plan(Planner& planner, const Ports& inputs) const final;

  /// Runs on data in memory. The maps are in host memory, and empty for views without sources.
  std::vector<DepthMap> run(const Device& device, const Model& model,
                            const std::vector<Photo>& photos) const;
};

}  // namespace epiloom
