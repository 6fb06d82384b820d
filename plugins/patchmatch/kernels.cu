#include "blank.hpp"
#include "epiloom/teams.cuh"
#include "filter.hpp"
#include "improve.hpp"
#include "polish.hpp"
#include "selection.hpp"
#include "start.hpp"
#include "sweep.hpp"

namespace epiloom {

// A warp takes 4 x 8 cells of the half-width grid: 8 x 8 pixels, which read the same texels.
template <>
struct CudaBlock<patchmatch::Improve> {
  static constexpr int kWidth = 4;
  static constexpr int kHeight = 32;
  static constexpr int kMinPerMultiprocessor = 4;
};

template <>
struct CudaBlock<patchmatch::Polish> {
  static constexpr int kWidth = 8;
  static constexpr int kHeight = 16;
  static constexpr int kMinPerMultiprocessor = 4;
};

template <>
struct CudaBlock<patchmatch::Bridge> : CudaBlock<patchmatch::Polish> {};

template <>
struct CudaBlock<patchmatch::Sweep> {
  static constexpr int kHeight = 4;
  static constexpr int kMinPerMultiprocessor = 5;
};

template <>
struct CudaBlock<patchmatch::StartSweeps> : CudaBlock<patchmatch::Sweep> {};

std::shared_ptr<void> patchmatch::bind_texture(const Stream& stream, Atlas& atlas) {
  const auto [data, width, height] = atlas.luma;
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {const_cast<std::uint16_t*>(data), cudaCreateChannelDesc<std::uint16_t>(),
                          std::size_t(width), std::size_t(height), width * sizeof *data};
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
  sampling.filterMode = cudaFilterModeLinear;
  sampling.readMode = cudaReadModeNormalizedFloat;
  check_cuda(cudaCreateTextureObject(&atlas.texture, &resource, &sampling, nullptr),
             "creating a texture");
  return {nullptr, [texture = atlas.texture, queue = stream.cuda_stream()](void*) {
            cudaStreamSynchronize(queue);
            cudaDestroyTextureObject(texture);
          }};
}

}  // namespace epiloom

EPILOOM_CUDA_KERNEL(epiloom::patchmatch::ConvertPhoto);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Halve);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::FillAtlas);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Seed);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Resume);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Inherit);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Improve);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::MeasureTexture);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Bridge);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::PruneVoid);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::SpreadVoid);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Sharpen);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Polish);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Smooth);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::RateSources);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::Filter);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::ListWitnesses);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::patchmatch::StartSweeps);
EPILOOM_CUDA_TEAM_KERNEL(epiloom::patchmatch::Sweep);
EPILOOM_CUDA_KERNEL(epiloom::patchmatch::CopyBeliefs);
