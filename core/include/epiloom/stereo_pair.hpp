#pragma once

#include <limits>
#include <tuple>

#include "epiloom/image.hpp"

namespace epiloom {

/// What a kernel sees of a `StereoImage`.
struct StereoImageView {
  const std::uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int channels = 1;

  EPILOOM_HD const std::uint8_t* pixel(int x, int y) const {
    return data + (std::ptrdiff_t{y} * width + x) * channels;
  }
  /// Luma, by the weights of ITU-R BT.601.
  EPILOOM_HD std::uint8_t grey(int x, int y) const {
    const std::uint8_t* bytes = pixel(x, y);
    if (channels == 1) return bytes[0];
    return static_cast<std::uint8_t>((77 * bytes[0] + 150 * bytes[1] + 29 * bytes[2] + 128) >> 8);
  }
};

/// An image whose elements are 1 byte (grey), 3 (red, green, blue) or 4 (the last is ignored).
struct StereoImage {
  Buffer pixels;

  int width() const { return pixels.shape.width; }
  int height() const { return pixels.shape.height; }
  int channels() const { return static_cast<int>(pixels.element_bytes); }
  StereoImageView view() const {
    return {reinterpret_cast<const std::uint8_t*>(pixels.data.get()), width(), height(),
            channels()};
  }

  template <class Visit>
  void for_each_buffer(Visit&& visit) {
    visit(pixels);
  }
};

/// Rectified: at disparity d, the left pixel (x, y) shows what the right pixel (x - d, y) does.
struct StereoPair {
  StereoImage left;
  StereoImage right;

  auto parts() { return std::tie(left, right); }
};

/// The whole disparities from `first` to `last()`.
struct DisparityRange {
  static constexpr int kMaxCount = 2048;

  int first = 0;
  int count = 0;

  EPILOOM_HD int last() const { return first + count - 1; }
};

/// The one invalid disparity, as in PFM files.
inline constexpr float kNoDisparity = std::numeric_limits<float>::infinity();

/// Of the left image.
struct DisparityMap {
  Image<float> disparity;          ///< In pixels, or `kNoDisparity`.
  Image<std::uint8_t> confidence;  ///< 0 where there is no disparity, else up to 255. May be empty.

  auto parts() { return std::tie(disparity, confidence); }
};

}  // namespace epiloom
