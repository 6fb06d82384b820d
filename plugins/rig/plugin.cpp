#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::rig::register_rectify(registrar);
  epiloom::rig::register_triangulate(registrar);
}
