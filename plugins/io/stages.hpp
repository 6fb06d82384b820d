#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::io {

void register_read_scene(Registrar& registrar);
void register_write_scene(Registrar& registrar);
void register_write_masks(Registrar& registrar);
void register_write_splat(Registrar& registrar);
void register_depth_stages(Registrar& registrar);
void register_write_cloud(Registrar& registrar);
void register_bundle_stages(Registrar& registrar);
void register_read_stereo(Registrar& registrar);
void register_write_disparity(Registrar& registrar);
void register_point_stages(Registrar& registrar);
void register_read_rgbd(Registrar& registrar);
void register_pose_stages(Registrar& registrar);
void register_truth_stages(Registrar& registrar);

}  // namespace epiloom::io
