#include "radix_sort.hpp"

#include <algorithm>
#include <utility>

#include "epiloom/host_device.hpp"

namespace epiloom {

void radix_sort(const Device& device, std::span<std::uint32_t> keys, std::uint32_t* values,
                int bits, std::uint32_t* spare) {
  constexpr int kMaxDigitBits = 11;
  constexpr std::size_t kLeastPerPart = 1U << 16U;
  const std::size_t count = keys.size();
  const int digit_bits = divide_up(bits, divide_up(bits, kMaxDigitBits));
  const int parts = std::min(device.threads(), static_cast<int>(divide_up(count, kLeastPerPart)));
  struct Columns {
    std::uint32_t *keys, *values;
  } from{keys.data(), values}, to{spare, spare + count};

  for (int shift = 0; shift < bits; shift += digit_bits, std::swap(from, to)) {
    const std::uint32_t mask = (1U << std::min(digit_bits, bits - shift)) - 1;
    std::vector places(parts, std::vector<std::size_t>(mask + 1));
    const auto for_each_key = [&](auto visit) {
      device.parallel_for(parts, [&](int part) {
        const std::size_t end = count * (part + 1) / parts;
        for (std::size_t i = count * part / parts; i < end; ++i)
          visit(i, places[part][from.keys[i] >> shift & mask]);
      });
    };
    for_each_key([](std::size_t, std::size_t& tally) { ++tally; });
    std::size_t sum = 0;
    for (std::uint32_t digit = 0; digit <= mask; ++digit) {
      for (auto& of_part : places) sum += std::exchange(of_part[digit], sum);
    }
    for_each_key([&](std::size_t i, std::size_t& place) {
      to.keys[place] = from.keys[i];
      to.values[place++] = from.values[i];
    });
  }
  if (from.values == values) return;
  std::copy_n(from.keys, count, keys.data());
  std::copy_n(from.values, count, values);
}

}  // namespace epiloom
