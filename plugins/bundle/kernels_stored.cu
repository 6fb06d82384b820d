#include "kernels.cuh"

BUNDLE_MODEL_KERNELS(StoredJacobians<16>, 16);
BUNDLE_MODEL_KERNELS(StoredJacobians<25>, 25);
BUNDLE_ITEM_KERNEL(StoreJacobians<16>);
BUNDLE_ITEM_KERNEL(StoreJacobians<25>);
