#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::opencv {

void register_read_calibration(Registrar& registrar);
void register_sgbm(Registrar& registrar);

/// OpenCV has one number of threads for the whole process.
void use_threads_of(const Device& device);

}  // namespace epiloom::opencv
