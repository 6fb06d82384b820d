#pragma once

#include <cstddef>
#include <list>
#include <mutex>

namespace epiloom {

/// Host memory that keeps the large blocks released last, for requests of the same size. Work on a
/// sequence asks for the same sizes again and again, and fresh pages can cost more than the work.
class HostPool {
 public:
  explicit HostPool(std::size_t max_kept_bytes) : max_kept_bytes_(max_kept_bytes) {}
  ~HostPool();

  /// Aligned to 64 bytes at least.
  std::byte* allocate(std::size_t bytes);
  void release(std::byte* data, std::size_t bytes);

 private:
  struct Block {
    std::byte* data;
    std::size_t bytes;
  };

  std::mutex mutex_;
  std::list<Block> kept_;  ///< The newest first.
  std::size_t kept_bytes_ = 0;
  std::size_t max_kept_bytes_;
};

}  // namespace epiloom
