#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::patchmatch {

void register_patchmatch(Registrar& registrar);
void register_sweep(Registrar& registrar);

}  // namespace epiloom::patchmatch
