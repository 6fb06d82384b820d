#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::synthetic {

void register_street(Registrar& registrar);
void register_pair(Registrar& registrar);
void register_room_stages(Registrar& registrar);
void register_bundle(Registrar& registrar);

}  // namespace epiloom::synthetic
