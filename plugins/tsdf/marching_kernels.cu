#include "epiloom/teams.cuh"
#include "piece_kernels.hpp"

EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::MarkVoxels>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::FindNeighbours>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::HideCovered>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::CountTriangles>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::CountVertices>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::MakeVertices>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::MakeTriangles>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::StartPieces>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::JoinPieces>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::MeasurePieces>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::CountKept>);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<epiloom::tsdf::CopyKept>);
