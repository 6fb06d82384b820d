#pragma once

#include <span>

#include "epiloom/device.hpp"
#include "epiloom/geometry.hpp"

namespace epiloom {

/// Throws `InputError` for a size past the limits of a photo or a map: 65,500 pixels a side, and
/// 500 million in all.
Shape checked_shape(std::uint64_t width, std::uint64_t height);

struct alignas(4) Color {
  std::uint8_t red, green, blue, padding;

  /// Rounds and clamps channels from 0 to 255.
  EPILOOM_HD static Color from(const Vec3f& rgb) {
    const auto byte = [](float value) {
      return static_cast<std::uint8_t>(clamp(value + 0.5F, 0.F, 255.F));
    };
    return {byte(rgb.x()), byte(rgb.y()), byte(rgb.z()), 0};
  }
  EPILOOM_HD Vec3f rgb() const { return {float(red), float(green), float(blue)}; }
};

/// What a kernel sees of an `Image`: rows top down, x fastest, one whole plane after another.
template <class T>
struct ImageView {
  T* data = nullptr;
  int width = 0;
  int height = 0;

  EPILOOM_HD T& operator()(int x, int y) const { return data[std::ptrdiff_t{y} * width + x]; }
  EPILOOM_HD T& operator()(int x, int y, int plane) const { return (*this)(x, plane * height + y); }
  EPILOOM_HD T& operator[](std::ptrdiff_t index) const { return data[index]; }
  EPILOOM_HD bool contains(int x, int y) const {
    return static_cast<unsigned>(x) < static_cast<unsigned>(width) &&
           static_cast<unsigned>(y) < static_cast<unsigned>(height);
  }
  /// For image coordinates. NaN is outside.
  EPILOOM_HD bool covers(float x, float y) const {
    return x >= 0 && y >= 0 && x < static_cast<float>(width) && y < static_cast<float>(height);
  }
  EPILOOM_HD T& clamped(int x, int y) const {
    return (*this)(clamp(x, 0, width - 1), clamp(y, 0, height - 1));
  }
};

/// For an image of three planes.
EPILOOM_HD Vec3f load_vector(ImageView<const float> image, int x, int y) {
  return {image(x, y, 0), image(x, y, 1), image(x, y, 2)};
}
EPILOOM_HD void store_vector(ImageView<float> image, int x, int y, const Vec3f& vector) {
  for (int plane = 0; plane < 3; ++plane) image(x, y, plane) = vector[plane];
}

/// A typed `Buffer`. Copies share their pixels.
template <class T>
class Image {
 public:
  Image() = default;
  /// Uninitialised, in the stream's memory.
  Image(const Stream& stream, Shape shape)
      : buffer_(stream.allocate(shape, sizeof(T), stream.memory())) {}
  /// One row that holds a copy of `values`, in the stream's memory.
  static Image copy_of(const Stream& stream, std::span<const T> values) {
    Image row(stream, {static_cast<int>(values.size())});
    stream.upload(std::as_bytes(values), row.buffer_.data.get());
    return row;
  }

  Shape shape() const { return buffer_.shape; }
  int width() const { return buffer_.shape.width; }
  int height() const { return buffer_.shape.height; }
  bool empty() const { return buffer_.shape.count() == 0; }
  const Buffer& buffer() const { return buffer_; }

  ImageView<const T> view() const { return {pixels(), width(), height()}; }
  /// Only for the work item that allocated the image.
  ImageView<T> writable() const { return {pixels(), width(), height()}; }
  /// Every element. Host code may read them if the image is in host memory.
  std::span<const T> values() const { return {pixels(), buffer_.shape.count()}; }

  Image on_host(const Stream& stream) const {
    Image moved;
    moved.buffer_ = stream.move(buffer_, Memory::host);
    return moved;
  }

  template <class Visit>
  void for_each_buffer(Visit&& visit) {
    visit(buffer_);
  }

 private:
  T* pixels() const { return reinterpret_cast<T*>(buffer_.data.get()); }

  Buffer buffer_;
};

/// An image of one row.
template <class T>
using Array = Image<T>;

}  // namespace epiloom
