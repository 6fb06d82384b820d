#include "backends.hpp"

#include "skip.hpp"

namespace epiloom::test {

const Device& cpu_device() {
  static const Device kCpu({.name = "cpu"});
  return kCpu;
}

std::optional<Device> cuda_device() {
  Device device({.name = "auto"});
  if (device.backend() == Backend::cuda) return device;
  skip(device.fallback_reason());
  return std::nullopt;
}

}  // namespace epiloom::test
