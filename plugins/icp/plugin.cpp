#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::icp::register_point_to_plane(registrar);
  epiloom::icp::register_projective_icp(registrar);
  epiloom::icp::register_icp(registrar);
}
