#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::patchmatch::register_patchmatch(registrar);
  epiloom::patchmatch::register_sweep(registrar);
}
