#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::stereo::register_sgm(registrar);
  epiloom::stereo::register_csbp(registrar);
}
