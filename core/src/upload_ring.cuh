#pragma once

#include <algorithm>

#include "epiloom/launch.cuh"

namespace epiloom {

/// Pinned memory that several threads fill, one half while the other is on its way. The driver
/// stages an upload on one thread, at a fraction of the bus's rate.
class UploadRing {
 public:
  static constexpr std::size_t kHalfBytes = std::size_t{8} << 20U;

  UploadRing() = default;
  UploadRing(const UploadRing&) = delete;
  ~UploadRing() {
    for (const Half& half : halves_) {
      if (half.sent != nullptr) cudaEventDestroy(half.sent);
      if (half.data != nullptr) cudaFreeHost(half.data);
    }
  }

  /// False if another upload is using it.
  bool try_upload(std::span<const std::byte> from, std::byte* to, cudaStream_t stream,
                  const Device& threads) {
    constexpr std::size_t kSliceBytes = std::size_t{1} << 19U;
    if (is_busy_.exchange(true)) return false;
    const std::shared_ptr<void> release(nullptr, [this](void*) { is_busy_ = false; });
    for (std::size_t done = 0; done < from.size(); done += kHalfBytes) {
      Half& half = halves_[done / kHalfBytes % 2];
      if (half.data == nullptr)
        check_cuda(cudaMallocHost(&half.data, kHalfBytes), "pinning memory");
      if (half.sent == nullptr)
        check_cuda(cudaEventCreateWithFlags(&half.sent, cudaEventDisableTiming),
                   "creating an event");
      check_cuda(cudaEventSynchronize(half.sent), "copying to the GPU");
      const std::size_t bytes = std::min(kHalfBytes, from.size() - done);
      threads.parallel_for(static_cast<int>(divide_up(bytes, kSliceBytes)), [&](int slice) {
        const std::size_t first = slice * kSliceBytes;
        std::copy_n(from.data() + done + first, std::min(kSliceBytes, bytes - first),
                    half.data + first);
      });
      check_cuda(cudaMemcpyAsync(to + done, half.data, bytes, cudaMemcpyHostToDevice, stream),
                 "copying to the GPU");
      check_cuda(cudaEventRecord(half.sent, stream), "copying to the GPU");
    }
    return true;
  }

 private:
  struct Half {
    std::byte* data = nullptr;
    cudaEvent_t sent = nullptr;
  };

  std::array<Half, 2> halves_;
  std::atomic<bool> is_busy_{false};
};

}  // namespace epiloom
