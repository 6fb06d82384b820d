#include "epiloom/launch.cuh"
#include "kernels.hpp"

EPILOOM_CUDA_KERNEL(epiloom::stereo_checks::Shrink);
EPILOOM_CUDA_KERNEL(epiloom::stereo_checks::Confirm);
