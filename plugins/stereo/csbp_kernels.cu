#include "csbp_kernels.hpp"
#include "epiloom/teams.cuh"

using namespace epiloom::stereo;

#define CSBP_KERNELS(Message)                     \
  EPILOOM_CUDA_TEAM_KERNEL(ChooseFirst<Message>); \
  EPILOOM_CUDA_KERNEL(Inherit<Message>);          \
  EPILOOM_CUDA_KERNEL(PassMessages<Message>);     \
  EPILOOM_CUDA_KERNEL(Decide<Message>)

CSBP_KERNELS(std::uint16_t);
CSBP_KERNELS(float);
