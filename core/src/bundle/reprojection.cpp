#include "epiloom/bundle_reprojection.hpp"

namespace epiloom {

Reprojection::Reprojection(const std::vector<BundleImage>& images, const BundleState& state)
    : images_(images), state_(state) {
  placements_.reserve(images.size());
  for (const BundleImage& image : images) {
    const Placement<double> rig = to_placement(state.captures[image.capture].rig_from_world);
    placements_.push_back(image.sensor == BundleImage::kRigOrigin
                              ? rig
                              : rig.carrying(to_placement(state.sensors_from_rigs[image.sensor])));
  }
}

Vec2d Reprojection::residual_px(const Observation& observation) const {
  const BundleImage& image = images_[observation.image];
  const Camera& camera = state_.cameras[image.camera];
  const Vec3d point =
      in_camera(placements_[observation.image], state_.captures[image.capture].velocity,
                row_time_s(image.readout_s, camera.height, observation.y_px),
                state_.points[observation.point]);
  return reprojection_residual(camera.model, camera.parameters.data(), point, observation.x_px,
                               observation.y_px);
}

}  // namespace epiloom
