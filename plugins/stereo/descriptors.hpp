#pragma once

#include "epiloom/small_math.hpp"
#include "epiloom/stereo_pair.hpp"

namespace epiloom::stereo {

enum class MatchingCost : std::uint8_t { census, absolute_difference };

inline constexpr int kCensusBits = 32;
inline constexpr int kCensusReachX = 4;
inline constexpr int kCensusReachY = 2;

/// The cost of a match outside the right image: between that of a true match and a false one, so
/// that the neighbours decide.
inline constexpr int kOutsideCost = 12;

/// Both images in grey, the left in plane 0, each framed by copies of its edge pixels.
struct FrameGrey {
  StereoImageView left;
  StereoImageView right;
  ImageView<std::uint8_t> framed;

  EPILOOM_HD void operator()(int x, int y) const {
    const int column = clamp(x - kCensusReachX, 0, left.width - 1);
    const int row = clamp(y - kCensusReachY, 0, left.height - 1);
    framed(x, y, 0) = left.grey(column, row);
    framed(x, y, 1) = right.grey(column, row);
  }
};

/// A bit for each neighbour that is brighter than the pixel: those of a 5x5 window, and four more
/// on either side. The grid holds the left image above the right one.
struct Census {
  ImageView<const std::uint8_t> framed;
  ImageView<std::uint32_t> census;

  EPILOOM_HD void operator()(int x, int y) const {
    const int row = y < census.height ? y + kCensusReachY : y + 3 * kCensusReachY;
    const std::uint8_t* pixel = &framed(x + kCensusReachX, row);
    const std::ptrdiff_t pitch = framed.width;
    const auto bit = [&](int dx, int dy, std::uint8_t value) -> std::uint8_t {
      return pixel[dy * pitch + dx] > *pixel ? value : 0;
    };
    const auto byte = [&](int side, int dy) -> std::uint8_t {  // Bytes fill more vector lanes.
      return bit(-2, dy, 1) | bit(-1, dy, 2) | bit(0, dy, 4) | bit(1, dy, 8) | bit(2, dy, 16) |
             bit(side, 0, 32) | bit(side * 3, dy, 64) | bit(side * 3, 0, 128);
    };
    const auto outer_byte = [&](int side, int dy) -> std::uint8_t {
      return bit(-2, dy, 1) | bit(-1, dy, 2) | bit(0, dy, 4) | bit(1, dy, 8) | bit(2, dy, 16) |
             bit(side * 2, 0, 32) | bit(side * 3, -side, 64) | bit(side * 4, 0, 128);
    };
    census(x, y) = std::uint32_t{byte(-1, -1)} | std::uint32_t{byte(1, 1)} << 8U |
                   std::uint32_t{outer_byte(-1, -2)} << 16U |
                   std::uint32_t{outer_byte(1, 2)} << 24U;
  }
};

/// Red, green and blue in the low bytes of a word.
struct PackColors {
  StereoImageView image;
  std::uint32_t* packed;

  EPILOOM_HD void operator()(int x, int y) const {
    const std::uint8_t* bytes = image.pixel(x, y);
    const int step = image.channels == 1 ? 0 : 1;
    packed[y * image.width + x] = bytes[0] | bytes[step] << 8U | bytes[step + step] << 16U;
  }
};

/// The mean over the channels of two `PackColors` words.
EPILOOM_HD int color_distance(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  const unsigned sum = __vsadu4(a, b);
#else
  unsigned sum = 0;
  for (const unsigned shift : {0U, 8U, 16U})
    sum += abs(int(a >> shift & 0xFFU) - int(b >> shift & 0xFFU));
#endif
  return static_cast<int>((sum + 1) / 3);
}

EPILOOM_HD int hamming_distance(std::uint32_t a, std::uint32_t b) { return bit_count(a ^ b); }

/// A penalty for a jump in disparity, which is lower across an edge in the image.
struct EdgeAware {
  int highest;
  int lowest;
  int drop_per_grey_level;

  EPILOOM_HD int between(int grey, int other_grey) const {
    return max(highest - drop_per_grey_level * abs(grey - other_grey), lowest);
  }
};

/// What kernels see of `Descriptors`.
struct DescriptorView {
  ImageView<const std::uint8_t> framed;
  ImageView<const std::uint32_t> words;

  EPILOOM_HD int width() const { return words.width; }
  EPILOOM_HD int height() const { return words.height; }
  EPILOOM_HD const std::uint32_t& left(int x, int y) const { return words(x, y, 0); }
  EPILOOM_HD const std::uint32_t& right(int x, int y) const { return words(x, y, 1); }
  /// Of the left image, up to two pixels outside it.
  EPILOOM_HD const std::uint8_t& grey(int x, int y) const {
    return framed(x + kCensusReachX, y + kCensusReachY);
  }
};

/// A word for each pixel of a pair, from which its matching cost follows.
class Descriptors {
 public:
  Descriptors(const Stream& stream, const StereoPair& pair, MatchingCost cost);

  DescriptorView view() const { return {framed_.view(), words_.view()}; }

 private:
  Image<std::uint8_t> framed_;
  Image<std::uint32_t> words_;
};

}  // namespace epiloom::stereo
