#include <numeric>

#include "epiloom/image.hpp"
#include "epiloom/random.hpp"
#include "support/backends.hpp"
#include "support/property.hpp"

namespace epiloom::test {

BACKEND_TEST_CASE("sorting by key is stable, and looks only at the low bits", "[device]") {
  const Stream stream(device);
  check_property(
      [&] {
        const int count = any_int(0, 1) == 0 ? any_int(0, 40)
                                             : any_int(60'000, 140'000);  // One part, or several.
        const int bits = any_int(0, 32);
        Random random(count);
        std::vector<std::uint32_t> keys(count);
        std::vector<std::uint32_t> order(count);
        std::ranges::generate(keys, [&] { return random.bits(); });
        std::iota(order.begin(), order.end(), 0);
        const auto sorted_keys = Array<std::uint32_t>::copy_of(stream, keys);
        const auto sorted_order = Array<std::uint32_t>::copy_of(stream, order);
        stream.sort_by_key({sorted_keys.writable().data, keys.size()},
                           {sorted_order.writable().data, keys.size()}, bits);

        std::stable_sort(order.begin(), order.end(),
                         [low = keys.data(), mask = (std::uint64_t{1} << bits) - 1](
                             auto a, auto b) { return (low[a] & mask) < (low[b] & mask); });
        RC_ASSERT(std::ranges::equal(sorted_order.on_host(stream).values(), order));
        for (std::uint32_t& index : order) index = keys[index];
        RC_ASSERT(std::ranges::equal(sorted_keys.on_host(stream).values(), order));
      },
      12);
}

CUDA_TEST_CASE("a large upload arrives whole", "[device]") {
  const Stream stream(device);
  std::vector<std::uint32_t> values(7'000'003);  // Over three turns of the pinned memory.
  for (std::uint32_t first = 0; first < 2; ++first) {
    std::iota(values.begin(), values.end(), first);
    CHECK(std::ranges::equal(Array<std::uint32_t>::copy_of(stream, values).on_host(stream).values(),
                             values));
  }
}

}  // namespace epiloom::test
