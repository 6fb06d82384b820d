#include "descriptors.hpp"
#include "epiloom/teams.cuh"
#include "filter_kernels.hpp"
#include "speckle_kernels.hpp"

using namespace epiloom::stereo;

EPILOOM_CUDA_KERNEL(FrameGrey);
EPILOOM_CUDA_KERNEL(Census);
EPILOOM_CUDA_KERNEL(PackColors);
EPILOOM_CUDA_KERNEL(CheckLeftRight);
EPILOOM_CUDA_KERNEL(Median);
EPILOOM_CUDA_TEAM_KERNEL(FindRuns);
EPILOOM_CUDA_KERNEL(JoinRuns);
EPILOOM_CUDA_KERNEL(MeasureRegions);
EPILOOM_CUDA_KERNEL(Publish);
