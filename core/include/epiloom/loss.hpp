#pragma once

#include <cmath>
#include <cstdint>

#include "epiloom/host_device.hpp"

namespace epiloom {

enum class LossKind : std::uint8_t { squares, huber, cauchy, tukey };

/// What a residual costs, as a function of its square.
template <class T>
struct BasicLoss {
  using Kind = LossKind;
  struct Value {
    T loss;
    T slope;  ///< The weight that the residual keeps.
  };

  Kind kind = Kind::squares;
  T width = 1;

  EPILOOM_HD Value operator()(T squared) const {
    const T width2 = width * width;
    if (kind == Kind::cauchy)
      return {width2 * std::log1p(squared / width2), 1 / (1 + squared / width2)};
    if (kind == Kind::tukey) {
      const T inside = max<T>(1 - squared / width2, 0);
      return {width2 / 3 * (1 - inside * inside * inside), inside * inside};
    }
    if (kind == Kind::squares || squared <= width2) return {squared, 1};
    const T length = std::sqrt(squared);
    return {2 * width * length - width2, width / length};
  }
};
using Loss = BasicLoss<double>;

}  // namespace epiloom
