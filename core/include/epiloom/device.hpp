#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "epiloom/buffer.hpp"

struct CUstream_st;

namespace epiloom {

enum class Backend : std::uint8_t { cpu, cuda };

constexpr std::string_view to_string(Backend backend) {
  return backend == Backend::cuda ? "cuda" : "cpu";
}

class GpuQueue;
using ByteSink = std::function<void(std::span<const std::byte>)>;

struct DeviceOptions {
  std::string name = "auto";  ///< `auto`, `cpu`, `cuda` or `cuda:N`.
  int threads = 0;            ///< 0: one for each core.
  /// Work throws `Cancelled` soon after this turns true. A signal handler may set it.
  const std::atomic<bool>* interrupted = nullptr;
};

/// Where a run computes: its CPU threads and, if it has one, its GPU.
class Device {
 public:
  /// Returns at once; the GPU starts in the background.
  explicit Device(const DeviceOptions& options = {});

  /// Waits for the GPU. Throws `InputError` with the cause if `cuda` was asked for and can't be
  /// had.
  Backend backend() const;
  /// The GPU's name, or the number of CPU threads.
  std::string description() const;
  /// Why `auto` chose the CPU; empty if it did not.
  std::string fallback_reason() const;
  /// What was free when the device opened, within the limit of the process's cgroup.
  std::size_t free_bytes(Memory memory) const;
  int threads() const;

  /// Calls `body` for each index in [0, count) on the CPU threads.
  void parallel_for(int count, const std::function<void(int)>& body) const;
  void throw_if_interrupted() const;

 private:
  friend class Stream;
  struct State;
  std::shared_ptr<State> state_;
};

/// One line for the driver and one for each GPU, saying whether this build can use it.
std::vector<std::string> describe_gpus();

/// Counts the live bytes of the buffers allocated under it.
class MemoryMeter {
 public:
  void add(Memory memory, std::ptrdiff_t bytes);
  std::ptrdiff_t peak_bytes(Memory memory) const { return peak_[std::size_t(memory)]; }

 private:
  std::array<std::atomic<std::ptrdiff_t>, 2> live_{};
  std::array<std::atomic<std::ptrdiff_t>, 2> peak_{};
};

/// Memory that a CUDA stream keeps for kernels that add up a small result and hand it to the host.
struct Mailbox {
  static constexpr std::size_t kHostBytes = 4096;
  static constexpr std::size_t kDeviceBytes = std::size_t{1} << 20U;

  std::byte* host = nullptr;    ///< Kernels write to it directly.
  std::byte* device = nullptr;  ///< Starts as zeros.
  /// New with each call of `Stream::mailbox`, and below 2^20. A kernel puts it in the top 20 bits
  /// of each 64-bit word that it leaves in `device`, so that nothing needs clearing.
  std::uint32_t ticket = 0;
};

/// An ordered queue of work on one back end, used by one thread at a time. CPU work is finished
/// when its call returns; CUDA work when `synchronize` does.
class Stream {
 public:
  Stream(Device device, Backend backend);
  explicit Stream(const Device& device = Device({.name = "cpu"}))
      : Stream(device, device.backend()) {}

  const Device& device() const { return device_; }
  Backend backend() const { return queue_ ? Backend::cuda : Backend::cpu; }
  /// Where this stream's kernels read and write.
  Memory memory() const { return queue_ ? Memory::device : Memory::host; }
  CUstream_st* cuda_stream() const;

  /// Uninitialised. Dropping a buffer is safe while this stream still works on it.
  Buffer allocate(Shape shape, std::size_t element_bytes, Memory memory) const;
  /// Host memory that a GPU copies to and from directly; on the CPU, plain host memory. Pinning and
  /// releasing it take milliseconds, so keep it.
  Buffer allocate_pinned(Shape shape, std::size_t element_bytes) const;
  /// Queues a copy between buffers of one size in bytes, in any memory. Between pinned and device
  /// memory it neither stages nor waits: leave a host buffer alone until `synchronize`.
  void copy(const Buffer& from, const Buffer& to) const;
  /// Queues setting each byte of a buffer in this stream's memory.
  void fill(const Buffer& buffer, std::uint8_t byte) const;
  /// `buffer` itself if it is there already. Device memory needs a CUDA stream.
  Buffer move(const Buffer& buffer, Memory memory) const;
  /// Copies from the host into this stream's memory.
  void upload(std::span<const std::byte> from, std::byte* to) const;
  /// Hands over the buffer's bytes in pieces of whole elements, without a whole copy in host
  /// memory.
  void read(const Buffer& buffer, const ByteSink& sink) const;
  /// Replaces each value by the sum of those before it, and returns the sum of all.
  std::uint64_t exclusive_scan(std::span<std::uint64_t> values) const;
  /// Orders both by the lowest `bits` of the keys; equal keys keep their order.
  void sort_by_key(std::span<std::uint32_t> keys, std::span<std::uint32_t> values, int bits) const;
  /// Only on CUDA.
  Mailbox mailbox() const;
  void synchronize() const;

  void set_meter(std::shared_ptr<MemoryMeter> meter) { meter_ = std::move(meter); }

 private:
  Device device_;
  std::shared_ptr<GpuQueue> queue_;
  std::shared_ptr<MemoryMeter> meter_;
};

}  // namespace epiloom
