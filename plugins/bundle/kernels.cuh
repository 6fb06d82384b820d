#pragma once

#include "coarse_kernels.hpp"
#include "epiloom/teams.cuh"

namespace epiloom {

/// For kernels that need many registers.
struct SmallBlock {
  static constexpr int kHeight = 2;
  static constexpr int kMinPerMultiprocessor = 1;
};
template <class Jacobians>
struct CudaBlock<bundle::ReduceChunks<Jacobians>> : SmallBlock {};
template <class Jacobians>
struct CudaBlock<bundle::BuildBlocks<Jacobians>> : SmallBlock {};
template <int N>
struct CudaBlock<bundle::StartPcg<N>> : SmallBlock {};

}  // namespace epiloom

using namespace epiloom::bundle;

#define BUNDLE_ITEM_KERNEL(...) EPILOOM_CUDA_TEAM_KERNEL(epiloom::EachItem<__VA_ARGS__>)

/// All that `SchurModel<Jacobians>` launches, except for `StoreJacobians`.
#define BUNDLE_MODEL_KERNELS(Jacobians, N)                        \
  EPILOOM_CUDA_TEAM_KERNEL(EliminatePoints<Jacobians>);           \
  EPILOOM_CUDA_TEAM_KERNEL(SolveForPoints<Jacobians>);            \
  EPILOOM_CUDA_TEAM_KERNEL(MoveAndEvaluate<Jacobians>);           \
  EPILOOM_CUDA_TEAM_KERNEL(ReduceChunks<Jacobians>);              \
  EPILOOM_CUDA_TEAM_KERNEL(MultiplyChunks<Jacobians>);            \
  EPILOOM_CUDA_TEAM_KERNEL(BuildBlocks<Jacobians>);               \
  EPILOOM_CUDA_TEAM_KERNEL(CollectImages<N>);                     \
  EPILOOM_CUDA_TEAM_KERNEL(StartPcg<N>);                          \
  EPILOOM_CUDA_TEAM_KERNEL(MeasureDirection<N, ImplicitRows<N>>); \
  EPILOOM_CUDA_TEAM_KERNEL(MeasureDirection<N, ExplicitRows<N>>); \
  EPILOOM_CUDA_TEAM_KERNEL(TakeStep<N>);                          \
  EPILOOM_CUDA_TEAM_KERNEL(ProjectBlocks<N>);                     \
  EPILOOM_CUDA_TEAM_KERNEL(RestrictResidual<N>);                  \
  BUNDLE_ITEM_KERNEL(AddCoarseSolution<N>);                       \
  BUNDLE_ITEM_KERNEL(SpreadToImages<N>);                          \
  BUNDLE_ITEM_KERNEL(MoveCameras<N>)
