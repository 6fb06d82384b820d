#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::io::register_read_scene(registrar);
  epiloom::io::register_write_scene(registrar);
  epiloom::io::register_write_masks(registrar);
  epiloom::io::register_write_splat(registrar);
  epiloom::io::register_depth_stages(registrar);
  epiloom::io::register_write_cloud(registrar);
  epiloom::io::register_bundle_stages(registrar);
  epiloom::io::register_read_stereo(registrar);
  epiloom::io::register_write_disparity(registrar);
  epiloom::io::register_point_stages(registrar);
  epiloom::io::register_read_rgbd(registrar);
  epiloom::io::register_pose_stages(registrar);
  epiloom::io::register_truth_stages(registrar);
}
