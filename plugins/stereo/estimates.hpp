#pragma once

#include "winners.hpp"

namespace epiloom::stereo {

struct FilterOptions;

/// Collects a matcher's winners, and filters them into its result.
class Estimates {
 public:
  Estimates(const Stream& stream, Shape size, DisparityRange range, const FilterOptions& options)
      : stream_(stream), size_(size), range_(range), options_(options) {}

  /// The first call prepares its memory, which a GPU's first kernels need not wait for.
  WinnerSink sink();
  /// Once, after the sink has had every pixel.
  DisparityMap finish();

 private:
  const Stream& stream_;
  Shape size_;
  DisparityRange range_;
  const FilterOptions& options_;
  Image<Fine> fine_;
  Image<std::uint8_t> confidence_;
  Image<std::uint32_t> claims_;
};

}  // namespace epiloom::stereo
