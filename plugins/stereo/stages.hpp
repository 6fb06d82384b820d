#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::stereo {

void register_sgm(Registrar& registrar);
void register_csbp(Registrar& registrar);

}  // namespace epiloom::stereo
