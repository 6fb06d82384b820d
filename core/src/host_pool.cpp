#include "host_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "epiloom/host_device.hpp"

namespace epiloom {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;
constexpr std::size_t kLeastKeptBytes = std::size_t{128} << 10U;

}  // namespace

HostPool::~HostPool() {
  for (const Block& block : kept_) std::free(block.data);
}

std::byte* HostPool::allocate(std::size_t bytes) {
  if (bytes >= kLeastKeptBytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto block = std::ranges::find(kept_, bytes, &Block::bytes); block != kept_.end()) {
      std::byte* const data = block->data;
      kept_.erase(block);
      kept_bytes_ -= bytes;
      return data;
    }
  }
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : 64;
  void* data = std::aligned_alloc(alignment, divide_up(bytes, alignment) * alignment);
  if (data == nullptr) throw std::runtime_error("out of memory");
  if (alignment == kHugePage) madvise(data, bytes, MADV_HUGEPAGE);  // Far fewer page faults.
  return static_cast<std::byte*>(data);
}

void HostPool::release(std::byte* data, std::size_t bytes) {
  if (bytes < kLeastKeptBytes || bytes > max_kept_bytes_) return std::free(data);
  const std::scoped_lock lock(mutex_);
  kept_.push_front({data, bytes});
  for (kept_bytes_ += bytes; kept_bytes_ > max_kept_bytes_; kept_.pop_back()) {
    kept_bytes_ -= kept_.back().bytes;
    std::free(kept_.back().data);
  }
}

}  // namespace epiloom
