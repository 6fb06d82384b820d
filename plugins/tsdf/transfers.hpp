#pragma once

#include <vector>

#include "epiloom/image.hpp"

namespace epiloom::tsdf {

/// Elements of an image from `first` on, in the same memory.
template <class T>
Image<T> part_of(Image<T> image, std::size_t first, Shape shape) {
  image.for_each_buffer([&](Buffer& buffer) {
    buffer.data = {buffer.data, buffer.data.get() + first * sizeof(T)};
    buffer.shape = shape;
  });
  return image;
}

/// Waits for the stream.
template <class T>
std::vector<T> download(const Stream& stream, const Array<T>& array) {
  const Array<T> on_host = array.on_host(stream);
  return {on_host.values().begin(), on_host.values().end()};
}

}  // namespace epiloom::tsdf
