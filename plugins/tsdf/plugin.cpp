#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::tsdf::register_integration(registrar);
  epiloom::tsdf::register_extract_surface(registrar);
  epiloom::tsdf::register_write_mesh(registrar);
}
