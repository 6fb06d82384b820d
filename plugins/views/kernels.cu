#include "epiloom/launch.cuh"
#include "resample.hpp"

EPILOOM_CUDA_KERNEL(epiloom::views::ResamplePhoto);
EPILOOM_CUDA_KERNEL(epiloom::views::ResampleMask);
