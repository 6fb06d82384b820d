#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::synthetic::register_street(registrar);
  epiloom::synthetic::register_pair(registrar);
  epiloom::synthetic::register_room_stages(registrar);
  epiloom::synthetic::register_bundle(registrar);
}
