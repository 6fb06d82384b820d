#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace epiloom {

enum class Memory : std::uint8_t { host, device };

struct Shape {
  int width = 0;
  int height = 1;
  int planes = 1;

  std::size_t count() const { return std::size_t(width) * height * planes; }
  bool operator==(const Shape&) const = default;
};

/// Untyped, shared memory with a shape. Nobody writes to one once its work item has returned it.
struct Buffer {
  std::shared_ptr<std::byte> data;
  Shape shape;
  std::size_t element_bytes = 0;
  Memory memory = Memory::host;

  std::size_t size_bytes() const { return shape.count() * element_bytes; }
  std::span<std::byte> bytes() const { return {data.get(), size_bytes()}; }
};

}  // namespace epiloom
