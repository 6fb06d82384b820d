#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::icp {

void register_point_to_plane(Registrar& registrar);
void register_projective_icp(Registrar& registrar);
void register_icp(Registrar& registrar);

}  // namespace epiloom::icp
