#include "cloud_matcher.hpp"
#include "iteration.cuh"
#include "normals.hpp"
#include "voxel_kernels.hpp"

using namespace epiloom;
using namespace epiloom::icp;

EPILOOM_CUDA_TEAM_KERNEL(EachItem<SamplePoints>);
EPILOOM_CUDA_TEAM_KERNEL(EachItem<FindCodes>);
EPILOOM_CUDA_TEAM_KERNEL(EachItem<GatherHighWords>);
EPILOOM_CUDA_TEAM_KERNEL(EachItem<FindBreaks>);
EPILOOM_CUDA_TEAM_KERNEL(CountVoxels);
EPILOOM_CUDA_TEAM_KERNEL(ListVoxels);
EPILOOM_CUDA_TEAM_KERNEL(EachItem<AverageVoxels>);
EPILOOM_CUDA_TEAM_KERNEL(EachItem<BoundChildren>);
EPILOOM_CUDA_TEAM_KERNEL(EachItem<EstimateNormals>);
EPILOOM_ICP_LOOP(CloudPair, CloudMatcher);
