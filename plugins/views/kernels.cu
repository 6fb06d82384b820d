#include "epiloom/launch.cuh"
#include "resample.hpp"

EPILOOM_CUDA_KERNEL(epiloom::views::Resample);
