#pragma once

#include <memory>
#include <string>

#include "epiloom/device.hpp"

// The device runtime's view of CUDA: gpu.cu implements it, and no_gpu.cpp stands in without nvcc.

namespace epiloom {

/// A CUDA stream.
class GpuQueue {
 public:
  virtual ~GpuQueue() = default;
  virtual CUstream_st* handle() const = 0;
  virtual std::byte* allocate(std::size_t bytes) = 0;
  virtual void free(std::byte* data) noexcept = 0;
  virtual std::byte* allocate_pinned(std::size_t bytes) = 0;
  virtual void free_pinned(std::byte* data) noexcept = 0;
  virtual void copy(std::span<const std::byte> from, std::byte* to) = 0;
  virtual void fill(std::span<std::byte> bytes, std::uint8_t byte) = 0;
  /// `from` may be reused on return.
  virtual void upload(std::span<const std::byte> from, std::byte* to, const Device& threads) = 0;
  virtual void download(std::span<const std::byte> from, std::size_t element_bytes,
                        const ByteSink& sink) = 0;
  virtual void exclusive_scan(std::span<std::uint64_t> values) = 0;
  /// `spare` has room for both.
  virtual void sort_by_key(std::span<std::uint32_t> keys, std::uint32_t* values, int bits,
                           std::uint32_t* spare) = 0;
  virtual Mailbox mailbox() = 0;
  virtual void synchronize() = 0;
};

/// A card that has run a kernel of this build.
class Gpu {
 public:
  virtual ~Gpu() = default;
  virtual std::string name() const = 0;
  virtual std::size_t free_bytes() const = 0;
  /// Also makes the card current on the calling thread.
  virtual std::shared_ptr<GpuQueue> create_queue() = 0;
};

/// These throw with the cause when there is no usable driver or card.
int gpu_count();
std::string gpu_driver_version();
std::shared_ptr<Gpu> open_gpu(int index);

}  // namespace epiloom
