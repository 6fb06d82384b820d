#include "epiloom/launch.cuh"
#include "remap.hpp"

EPILOOM_CUDA_KERNEL(epiloom::rig::Remap);
