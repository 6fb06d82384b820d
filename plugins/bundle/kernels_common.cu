#include "kernels.cuh"
#include "structure_kernels.hpp"

EPILOOM_CUDA_TEAM_KERNEL(GatherObservations);
EPILOOM_CUDA_TEAM_KERNEL(ListPairs);
BUNDLE_ITEM_KERNEL(KeyByPoint);
BUNDLE_ITEM_KERNEL(FindOffsets);
BUNDLE_ITEM_KERNEL(KeyByTrack);
BUNDLE_ITEM_KERNEL(CountTracks);
BUNDLE_ITEM_KERNEL(TakeOffsets);
BUNDLE_ITEM_KERNEL(KeyByImage);
BUNDLE_ITEM_KERNEL(MakeSightings);
BUNDLE_ITEM_KERNEL(SortPairs);
BUNDLE_ITEM_KERNEL(ListBlocks);
BUNDLE_ITEM_KERNEL(MakeRowEntries);
BUNDLE_ITEM_KERNEL(ReorderPoints);
BUNDLE_ITEM_KERNEL(PlaceImages);
