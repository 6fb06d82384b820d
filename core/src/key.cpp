#include "epiloom/key.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <array>

namespace epiloom {

Key& Key::add_bytes(std::span<const std::byte> bytes) {
  const XXH128_hash_t added = XXH3_128bits(bytes.data(), bytes.size());
  const std::array<std::uint64_t, 4> both{low_, high_, added.low64, added.high64};
  const XXH128_hash_t merged = XXH3_128bits(both.data(), sizeof both);
  return *this = Key(merged.low64, merged.high64);
}

std::string Key::hex() const { return fmt::format("{:016x}{:016x}", high_, low_); }

}  // namespace epiloom
