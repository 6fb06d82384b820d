#pragma once

#include <cstdint>

#include "epiloom/host_device.hpp"

namespace epiloom {

/// Counter-based random numbers: a function of the seeds alone, whichever thread draws them.
class Random {
 public:
  template <class... Seeds>
  EPILOOM_HD explicit Random(Seeds... seeds) {
    ((state_ = mix(state_ + static_cast<std::uint32_t>(seeds)) + kIncrement), ...);
  }

  EPILOOM_HD std::uint32_t bits() { return mix(state_ += kIncrement); }
  /// In [0, 1).
  EPILOOM_HD float uniform() { return static_cast<float>(bits() >> 8U) * 0x1p-24F; }
  /// In [-1, 1).
  EPILOOM_HD float signed_uniform() { return 2 * uniform() - 1; }
  /// In [0, count).
  EPILOOM_HD int below(int count) {
    return static_cast<int>(std::uint64_t{bits()} * static_cast<std::uint32_t>(count) >> 32U);
  }

 private:
  static constexpr std::uint32_t kIncrement = 0x9e3779b9;

  /// MurmurHash3's finaliser.
  EPILOOM_HD static std::uint32_t mix(std::uint32_t x) {
    x = (x ^ (x >> 16U)) * 0x85ebca6bU;
    x = (x ^ (x >> 13U)) * 0xc2b2ae35U;
    return x ^ (x >> 16U);
  }

  std::uint32_t state_ = kIncrement;
};

}  // namespace epiloom
