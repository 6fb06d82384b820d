#include "epiloom/launch.cuh"
#include "kernels.hpp"

EPILOOM_CUDA_KERNEL(epiloom::fusion::Confirm);
EPILOOM_CUDA_KERNEL(epiloom::fusion::Explain);
EPILOOM_CUDA_KERNEL(epiloom::fusion::ClaimPoints);
EPILOOM_CUDA_KERNEL(epiloom::fusion::MakePoints);
