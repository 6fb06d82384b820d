#include "epiloom/launch.cuh"
#include "kernels.hpp"

EPILOOM_CUDA_KERNEL(epiloom::synthetic::RenderPhoto);
EPILOOM_CUDA_KERNEL(epiloom::synthetic::RenderTruth);
