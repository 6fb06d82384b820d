#include "frame_kernels.hpp"
#include "given_matches.hpp"
#include "iteration.cuh"

using namespace epiloom;
using namespace epiloom::icp;

EPILOOM_CUDA_KERNEL(FilterDepth);
EPILOOM_CUDA_KERNEL(HalveDepth);
EPILOOM_CUDA_KERNEL(FindSurfels);
EPILOOM_ICP_LOOP(FramePair, ProjectiveMatcher);
template Totals epiloom::icp::sum_on_cuda(const Stream&, const GivenMatches&);
