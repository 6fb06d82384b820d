#include "epiloom/device.hpp"

#include <numeric>

#include "epiloom/image.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"

namespace epiloom::test {
namespace {

BACKEND_TEST_CASE("a buffer comes back unchanged in whole elements", "[device]") {
  // 3.6 MB of 12-byte elements: more than one staging piece, which they do not divide.
  using Element = std::array<int, 3>;
  std::vector<Element> values(300'001);
  for (int i = 0; i < std::ssize(values); ++i) values[i] = {i, -i, i % 7};
  const Stream stream(device);
  const auto array = Array<Element>::copy_of(stream, values);
  CHECK(array.buffer().memory ==
        (device.backend() == Backend::cuda ? Memory::device : Memory::host));

  std::vector<std::byte> read;
  stream.read(array.buffer(), [&](std::span<const std::byte> piece) {
    CHECK(piece.size() % sizeof(Element) == 0);
    read.insert(read.end(), piece.begin(), piece.end());
  });
  REQUIRE(read.size() == values.size() * sizeof(Element));
  CHECK(std::memcmp(read.data(), values.data(), read.size()) == 0);
  CHECK(std::ranges::equal(array.on_host(stream).values(), values));
}

BACKEND_TEST_CASE("copies and fills keep their order through every kind of memory", "[device]") {
  const Stream stream(device);
  const Shape shape{1001, 3};
  const Buffer first = stream.allocate(shape, 1, stream.memory());
  const Buffer second = stream.allocate(shape, 1, stream.memory());
  const Buffer pinned = stream.allocate_pinned(shape, 1);
  const Buffer plain = stream.allocate(shape, 1, Memory::host);
  stream.fill(first, 7);
  stream.copy(first, pinned);
  stream.fill(first, 9);
  stream.copy(first, second);
  stream.copy(pinned, first);
  stream.copy(second, pinned);
  stream.copy(first, plain);
  stream.synchronize();
  CHECK(pinned.memory == Memory::host);
  CHECK(std::ranges::count(pinned.bytes(), std::byte{9}) == 3003);
  CHECK(std::ranges::count(plain.bytes(), std::byte{7}) == 3003);
  CHECK_THAT(FAILURE(stream.copy(first, stream.allocate_pinned({5}, 1))), Has("differ in size"));
}

BACKEND_TEST_CASE("a scan gives each value the sum of those before it", "[device]") {
  const Stream stream(device);
  for (const std::size_t count : {0, 1, 2, 100'003}) {
    CAPTURE(count);
    std::vector<std::uint64_t> values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = (std::uint64_t{1} << 32U) + i % 5;
    std::vector<std::uint64_t> sums(count);
    std::exclusive_scan(values.begin(), values.end(), sums.begin(), std::uint64_t{0});

    const auto array = Array<std::uint64_t>::copy_of(stream, values);
    CHECK(stream.exclusive_scan({array.writable().data, count}) ==
          std::accumulate(values.begin(), values.end(), std::uint64_t{0}));
    CHECK(std::ranges::equal(array.on_host(stream).values(), sums));
  }
}

BACKEND_TEST_CASE("the meter holds the peak of the live bytes", "[device]") {
  Stream stream(device);
  const auto meter = std::make_shared<MemoryMeter>();
  stream.set_meter(meter);
  const Image<float> kept(stream, {10, 10});
  for (int i = 0; i < 3; ++i) const Image<float> dropped(stream, {100, 10, 3});
  CHECK(meter->peak_bytes(stream.memory()) == 400 + 12'000);
}

CUDA_TEST_CASE("running out of memory is an error that work can go on from", "[device]") {
  const Stream stream(device);
  CHECK_THAT(FAILURE(Image<float>(stream, {1 << 20, 1 << 20})), Has("allocating GPU memory"));
  const std::vector<std::uint64_t> values{3, 4};
  const auto array = Array<std::uint64_t>::copy_of(stream, values);
  CHECK(stream.exclusive_scan({array.writable().data, 2}) == 7);
}

TEST_CASE("a parallel loop visits each index once and stops when interrupted", "[device]") {
  std::atomic<bool> interrupted{false};
  const Device device({.name = "cpu", .threads = 3, .interrupted = &interrupted});
  std::vector<std::atomic<int>> visits(1000);
  device.parallel_for(1000, [&](int index) { ++visits[index]; });
  CHECK(std::ranges::all_of(visits, [](int count) { return count == 1; }));
  CHECK_THROWS_AS(device.parallel_for(1000, [&](int) { interrupted = true; }), Cancelled);
}

TEST_CASE("a device that is not there is refused by name", "[device]") {
  for (const char* name : {"gpu", "", "cuda:", "cuda:-1", "cuda:0,1", "cuda:99999999999"}) {
    CAPTURE(name);
    CHECK_THAT(REFUSAL(Device({.name = name})), Has("use auto, cpu, cuda, or cuda:N"));
  }
  CHECK_THAT(REFUSAL(Device({.name = "cuda:999"}).backend()), Has("--device cuda:999: "));
}

}  // namespace
}  // namespace epiloom::test
