#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace epiloom {

/// A 128-bit hash of everything that was added to it, in order.
class Key {
 public:
  Key() = default;
  Key(std::uint64_t low, std::uint64_t high) : low_(low), high_(high) {}

  Key& add_bytes(std::span<const std::byte> bytes);
  Key& add(std::string_view text) { return add_bytes(std::as_bytes(std::span(text))); }
  Key& add(const Key& other) { return add(other.low_).add(other.high_); }
  template <class Number>
  requires std::is_arithmetic_v<Number> Key& add(Number number) {
    return add_bytes(std::as_bytes(std::span(&number, 1)));
  }
  template <class Range>
  Key& add_each(const Range& values) {
    for (const auto& value : values) add(value);
    return add(std::size(values));
  }

  std::string hex() const;
  bool operator==(const Key&) const = default;

 private:
  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
};

}  // namespace epiloom
