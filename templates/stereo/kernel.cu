#include "epiloom/launch.cuh"
#include "kernel.hpp"

EPILOOM_CUDA_KERNEL(MatchWindow);
