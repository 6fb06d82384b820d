#include "colmap_map.hpp"

#include <fmt/format.h>

#include <charconv>

#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

/// Leaves `file` at the first float.
Shape read_header(InputFile& file, const fs::path& path) {
  const auto fail = [&](const std::string& cause) {
    throw InputError(fmt::format("{}: {}", path.string(), cause));
  };
  if (file.size() == 0) fail("the file is empty");
  Shape shape;
  std::size_t header_bytes = 0;
  for (int* size : {&shape.width, &shape.height, &shape.planes}) {
    std::string field;
    for (int i = 0; i < 12 && !field.ends_with('&'); ++i) field += file.read(1);
    header_bytes += field.size();
    *size = 0;
    const char* stop = std::from_chars(field.data(), field.data() + field.size(), *size).ptr;
    if (*stop != '&' || *size <= 0) fail("it does not open with WIDTH&HEIGHT&CHANNELS&");
  }
  with_context(path, [&] { checked_shape(shape.width, shape.height); });
  if (const std::size_t found = file.size() - header_bytes;
      found != shape.count() * sizeof(float)) {
    fail(fmt::format("its header promises {} bytes of pixels, and it holds {}",
                     shape.count() * sizeof(float), found));
  }
  return shape;
}

}  // namespace

Shape read_map_shape(const fs::path& path) {
  InputFile file(path);
  return read_header(file, path);
}

Image<float> read_map(const Stream& stream, const fs::path& path) {
  InputFile file(path);
  Image<float> map(stream, read_header(file, path));
  file.read(map.buffer().bytes());
  return map;
}

std::string map_header(Shape shape) {
  return fmt::format("{}&{}&{}&", shape.width, shape.height, shape.planes);
}

}  // namespace epiloom::io
