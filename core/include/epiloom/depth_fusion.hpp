#pragma once

#include "epiloom/collections.hpp"
#include "epiloom/stage.hpp"

namespace epiloom {

struct PlacedChunk {
  Vec3d origin;
  CloudChunk chunk;
};

/// Merges the depth maps of overlapping views into one cloud. Cameras must be free of distortion.
class DepthFusion : public Stage {
 public:
  static Interface interface() {
    return {"fusion",
            {Port::of<Scene>("scene"), Port::of<DepthMaps>("depth")},
            {Port::of<Cloud>("cloud")}};
  }

  virtual Cloud plan_cloud(Planner& planner, const Scene& scene, const DepthMaps& depth) const = 0;
  Ports plan(Planner& planner, const Ports& inputs) const final;

  /// Runs on data in memory; a view without depth has an empty map. The chunks are in host memory.
  std::vector<PlacedChunk> run(const Device& device, const Model& model,
                               const std::vector<Photo>& photos,
                               const std::vector<DepthMap>& maps) const;
};

}  // namespace epiloom
