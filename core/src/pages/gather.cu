#include "epiloom/launch.cuh"
#include "gather.hpp"

EPILOOM_CUDA_KERNEL(epiloom::pages::Gather);
