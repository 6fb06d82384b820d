#include "kernels.cuh"

BUNDLE_MODEL_KERNELS(RadialJacobians, kRadialSlots);
