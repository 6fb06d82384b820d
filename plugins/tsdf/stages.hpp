#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::tsdf {

void register_integration(Registrar& registrar);
void register_extract_surface(Registrar& registrar);
void register_write_mesh(Registrar& registrar);

}  // namespace epiloom::tsdf
