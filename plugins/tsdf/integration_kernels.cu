#include "epiloom/teams.cuh"
#include "integration_kernels.hpp"

EPILOOM_CUDA_KERNEL(epiloom::tsdf::MakeSamples<float>);
EPILOOM_CUDA_KERNEL(epiloom::tsdf::MakeSamples<std::uint16_t>);
EPILOOM_CUDA_KERNEL(epiloom::tsdf::ClaimBlocks);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::ListBlocks>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::tsdf::StartBlocks);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::tsdf::Integrate);
