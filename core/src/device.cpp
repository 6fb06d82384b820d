#include "epiloom/device.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <charconv>
#include <cstring>
#include <fstream>
#include <future>
#include <optional>
#include <utility>

#include "epiloom/error.hpp"
#include "epiloom/host_device.hpp"
#include "gpu.hpp"
#include "host_pool.hpp"
#include "radix_sort.hpp"

namespace epiloom {
namespace {

struct OpenedGpu {
  std::shared_ptr<Gpu> gpu;
  std::string problem;
};

/// The card that `name` asks for; none for any.
std::optional<int> parse_gpu_index(std::string_view name) {
  if (name == "auto" || name == "cuda") return std::nullopt;
  int index = -1;
  const char* end = name.data() + name.size();
  if (!name.starts_with("cuda:") || std::from_chars(name.data() + 5, end, index).ptr != end ||
      index < 0) {
    throw InputError(fmt::format("--device {}: use auto, cpu, cuda, or cuda:N for one GPU", name));
  }
  return index;
}

/// That card, or else the first that works.
OpenedGpu try_open_gpu(std::optional<int> index) {
  OpenedGpu opened;
  int count = 1;
  for (int i = 0; i < count && !opened.gpu; ++i) {
    try {
      if (!index) count = gpu_count();
      opened = {open_gpu(index.value_or(i)), ""};
    } catch (const std::exception& error) {
      opened.problem += (i > 0 ? "; " : "") + std::string(error.what());
    }
  }
  return opened;
}

std::size_t free_host_bytes() {
  std::size_t kibibytes = 0;
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word && word != "MemAvailable:";) continue;
  memory >> kibibytes;
  std::size_t limit = 0;
  std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
  return limit > 0 ? std::min(limit, kibibytes * 1024) : kibibytes * 1024;
}

/// Gives `buffer` its memory, which the meter counts until `release` has been called on it.
template <class Release>
void adopt(Buffer& buffer, std::byte* data, const std::shared_ptr<MemoryMeter>& meter,
           const Release& release) {
  const auto bytes = static_cast<std::ptrdiff_t>(buffer.size_bytes());
  buffer.data.reset(data, [meter, memory = buffer.memory, bytes, release](std::byte* owned) {
    meter->add(memory, -bytes);
    release(owned);
  });
  meter->add(buffer.memory, bytes);
}

ByteSink copy_to(std::byte* destination) {
  return [destination](std::span<const std::byte> bytes) mutable {
    destination = std::ranges::copy(bytes, destination).out;
  };
}

}  // namespace

struct Device::State {
  DeviceOptions options;
  tbb::task_arena arena;
  std::size_t free_host_bytes = 0;
  std::shared_ptr<HostPool> host_pool;
  std::shared_future<OpenedGpu> opened;

  Gpu* gpu() const {
    if (!opened.valid()) return nullptr;
    const OpenedGpu& result = opened.get();
    if (!result.gpu && options.name != "auto") {
      throw InputError(fmt::format("--device {}: {}", options.name, result.problem));
    }
    return result.gpu.get();
  }
};

Device::Device(const DeviceOptions& options) : state_(std::make_shared<State>()) {
  if (options.name != "cpu") {
    state_->opened = std::async(std::launch::async, try_open_gpu, parse_gpu_index(options.name));
  }
  state_->options = options;
  if (options.threads <= 0) state_->options.threads = tbb::this_task_arena::max_concurrency();
  state_->arena.initialize(std::min(threads(), tbb::this_task_arena::max_concurrency()));
  state_->free_host_bytes = free_host_bytes();
  constexpr std::size_t kMaxPoolBytes = std::size_t{512} << 20U;
  state_->host_pool = std::make_shared<HostPool>(min(kMaxPoolBytes, state_->free_host_bytes / 16));
}

Backend Device::backend() const { return state_->gpu() ? Backend::cuda : Backend::cpu; }

std::string Device::description() const {
  if (const Gpu* gpu = state_->gpu()) return gpu->name();
  return fmt::format("CPU, {} thread{}", threads(), threads() == 1 ? "" : "s");
}

std::string Device::fallback_reason() const {
  return state_->opened.valid() ? state_->opened.get().problem : "";
}

std::size_t Device::free_bytes(Memory memory) const {
  if (memory == Memory::host) return state_->free_host_bytes;
  return state_->gpu() ? state_->gpu()->free_bytes() : 0;
}

int Device::threads() const { return state_->options.threads; }

void Device::parallel_for(int count, const std::function<void(int)>& body) const {
  state_->arena.execute([&] {
    tbb::parallel_for(0, count, [&](int index) {
      throw_if_interrupted();
      body(index);
    });
  });
}

void Device::throw_if_interrupted() const {
  const std::atomic<bool>* interrupted = state_->options.interrupted;
  if (interrupted != nullptr && interrupted->load(std::memory_order_relaxed)) throw Cancelled();
}

std::vector<std::string> describe_gpus() {
  std::vector<std::string> lines;
  try {
    const int count = gpu_count();
    lines.push_back("driver for CUDA " + gpu_driver_version());
    for (int index = 0; index < count; ++index) {
      const auto [gpu, problem] = try_open_gpu(index);
      lines.push_back(gpu ? fmt::format("cuda:{}: {}, {} MiB free", index, gpu->name(),
                                        gpu->free_bytes() >> 20U)
                          : fmt::format("cuda:{}: unusable: {}", index, problem));
    }
  } catch (const std::exception& error) {
    lines.push_back(fmt::format("none: {}", error.what()));
  }
  return lines;
}

void MemoryMeter::add(Memory memory, std::ptrdiff_t bytes) {
  const std::ptrdiff_t live = live_[std::size_t(memory)] += bytes;
  std::atomic<std::ptrdiff_t>& peak = peak_[std::size_t(memory)];
  for (std::ptrdiff_t seen = peak; live > seen && !peak.compare_exchange_weak(seen, live);)
    continue;
}

Stream::Stream(Device device, Backend backend)
    : device_(std::move(device)), meter_(std::make_shared<MemoryMeter>()) {
  if (backend == Backend::cpu) return;
  if (device_.backend() != Backend::cuda) throw std::logic_error("this device has no GPU");
  queue_ = device_.state_->gpu()->create_queue();
}

CUstream_st* Stream::cuda_stream() const { return queue_->handle(); }

Buffer Stream::allocate(Shape shape, std::size_t element_bytes, Memory memory) const {
  Buffer buffer{nullptr, shape, element_bytes, memory};
  const std::size_t bytes = buffer.size_bytes();
  if (bytes == 0) return buffer;
  if (memory == Memory::device && queue_) {
    adopt(buffer, queue_->allocate(bytes), meter_,
          [queue = queue_](std::byte* data) { queue->free(data); });
  } else {
    const std::shared_ptr<HostPool>& pool = device_.state_->host_pool;
    adopt(buffer, pool->allocate(bytes), meter_,
          [pool, bytes](std::byte* data) { pool->release(data, bytes); });
  }
  return buffer;
}

Buffer Stream::allocate_pinned(Shape shape, std::size_t element_bytes) const {
  Buffer buffer{nullptr, shape, element_bytes, Memory::host};
  if (!queue_ || buffer.size_bytes() == 0) return allocate(shape, element_bytes, Memory::host);
  adopt(buffer, queue_->allocate_pinned(buffer.size_bytes()), meter_,
        [queue = queue_](std::byte* data) { queue->free_pinned(data); });
  return buffer;
}

void Stream::copy(const Buffer& from, const Buffer& to) const {
  if (from.size_bytes() != to.size_bytes()) throw std::logic_error("the buffers differ in size");
  if (from.size_bytes() == 0) return;
  if (queue_) return queue_->copy(from.bytes(), to.data.get());
  if (from.memory == Memory::device || to.memory == Memory::device) {
    throw std::logic_error("copying to or from a GPU needs a CUDA stream");
  }
  std::ranges::copy(from.bytes(), to.data.get());
}

void Stream::fill(const Buffer& buffer, std::uint8_t byte) const {
  if (buffer.size_bytes() == 0) return;
  if (buffer.memory != memory()) throw std::logic_error("the buffer is not in the stream's memory");
  queue_ ? queue_->fill(buffer.bytes(), byte)
         : void(std::memset(buffer.data.get(), byte, buffer.size_bytes()));
}

Buffer Stream::move(const Buffer& buffer, Memory memory) const {
  if (buffer.memory == memory || buffer.size_bytes() == 0) return buffer;
  if (!queue_) throw std::logic_error("moving a buffer to or from a GPU needs a CUDA stream");
  Buffer moved = allocate(buffer.shape, buffer.element_bytes, memory);
  memory == Memory::device ? upload(buffer.bytes(), moved.data.get())
                           : read(buffer, copy_to(moved.data.get()));
  return moved;
}

void Stream::upload(std::span<const std::byte> from, std::byte* to) const {
  if (from.empty()) return;
  queue_ ? queue_->upload(from, to, device_) : void(std::memcpy(to, from.data(), from.size()));
}

void Stream::read(const Buffer& buffer, const ByteSink& sink) const {
  if (buffer.size_bytes() == 0) return;
  buffer.memory == Memory::device ? queue_->download(buffer.bytes(), buffer.element_bytes, sink)
                                  : sink(buffer.bytes());
}

void Stream::sort_by_key(std::span<std::uint32_t> keys, std::span<std::uint32_t> values,
                         int bits) const {
  if (keys.empty() || bits == 0) return;
  const Buffer spare =
      allocate({static_cast<int>(keys.size()), 2}, sizeof(std::uint32_t), memory());
  auto* const room = reinterpret_cast<std::uint32_t*>(spare.data.get());
  queue_ ? queue_->sort_by_key(keys, values.data(), bits, room)
         : radix_sort(device_, keys, values.data(), bits, room);
}

Mailbox Stream::mailbox() const { return queue_->mailbox(); }

void Stream::synchronize() const {
  if (queue_) queue_->synchronize();
}

std::uint64_t Stream::exclusive_scan(std::span<std::uint64_t> values) const {
  const auto last = [&] {
    if (!queue_) return values.back();
    std::uint64_t value = 0;
    queue_->download(std::as_bytes(values.last(1)), sizeof value,
                     copy_to(reinterpret_cast<std::byte*>(&value)));
    return value;
  };
  if (values.empty()) return 0;
  const std::uint64_t last_value = last();
  if (queue_) {
    queue_->exclusive_scan(values);
  } else {
    std::uint64_t sum = 0;
    for (std::uint64_t& value : values) sum += std::exchange(value, sum);
  }
  return last() + last_value;
}

}  // namespace epiloom
