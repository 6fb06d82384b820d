#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::rig {

void register_rectify(Registrar& registrar);
void register_triangulate(Registrar& registrar);

}  // namespace epiloom::rig
