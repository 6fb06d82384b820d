#include "epiloom/launch.cuh"
#include "kernels.hpp"

EPILOOM_CUDA_KERNEL(epiloom::restriction::Restrict);
EPILOOM_CUDA_KERNEL(epiloom::restriction::FollowDepth);
