#include <png.h>
#include <zlib.h>

#include <cstring>

#include "codecs.hpp"
#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

[[noreturn]] void throw_message(png_structp /*png*/, png_const_charp message) {
  throw InputError(message);
}
void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

void read_from_memory(png_structp png, png_bytep to, std::size_t bytes) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (bytes > rest.size()) throw InputError("the file is cut off");
  std::memcpy(to, rest.data(), bytes);
  rest.remove_prefix(bytes);
}

void write_to_memory(png_structp png, png_bytep from, std::size_t bytes) {
  static_cast<std::string*>(png_get_io_ptr(png))
      ->append(reinterpret_cast<const char*>(from), bytes);
}

std::vector<png_bytep> rows_of(const Buffer& pixels) {
  std::vector<png_bytep> rows(pixels.shape.height);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    rows[y] = reinterpret_cast<png_bytep>(pixels.data.get()) +
              y * pixels.shape.width * pixels.element_bytes;
  }
  return rows;
}

struct PngReader {
  PngReader() = default;
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  Shape read_header(std::string_view content) {
    rest = content;
    png_set_read_fn(png, &rest, read_from_memory);
    png_read_info(png, info);
    const Shape shape =
        checked_shape(png_get_image_width(png, info), png_get_image_height(png, info));
    constexpr double kBestDeflateRatio = 1032;
    require_room(content, shape,
                 kBestDeflateRatio * shape.width / double(png_get_rowbytes(png, info)));
    return shape;
  }
  void read_pixels(const Buffer& pixels) const {
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    png_read_image(png, rows_of(pixels).data());
    png_read_end(png, info);
  }

  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_message, ignore_warning);
  png_infop info = png_create_info_struct(png);
  std::string_view rest;
};

}  // namespace

std::optional<PngHeader> peek_png(std::string_view content) {
  if (!is_png(content)) return std::nullopt;
  PngReader reader;
  const Shape shape = reader.read_header(content);
  if (content.rfind("IEND\xAE\x42\x60\x82") == std::string_view::npos) {
    throw InputError("the file is cut off");
  }
  return PngHeader{shape, png_get_bit_depth(reader.png, reader.info),
                   png_get_channels(reader.png, reader.info)};
}

DeepPhoto decode_deep_png(const Stream& stream, std::string_view content) {
  PngReader reader;
  const Shape shape = reader.read_header(content);
  if (png_get_bit_depth(reader.png, reader.info) != 16) return {};
  const int channels = png_get_channels(reader.png, reader.info);
  DeepPhoto deep{{stream, {shape.width * channels, shape.height}}, channels};
  png_set_swap(reader.png);
  reader.read_pixels(deep.samples.buffer());
  return deep;
}

Decoded decode_png(const Stream& stream, std::string_view content) {
  PngReader reader;
  const Shape shape = reader.read_header(content);
  const auto& [png, info, rest] = reader;
  Decoded decoded{{shape}, Photo(stream, shape)};
  decoded.info.is_grey = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) == 0;
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_filler(png, 0, PNG_FILLER_AFTER);
  reader.read_pixels(decoded.photo.buffer());

  png_bytep exif = nullptr;
  if (png_uint_32 bytes = 0; png_get_eXIf_1(png, info, &bytes, &exif) != 0) {
    decoded.info.has_turning_tag = exif_turns_image(
        std::string("Exif\0\0", 6).append(reinterpret_cast<const char*>(exif), bytes));
  }
  return decoded;
}

std::string encode_png(const Buffer& pixels) {
  struct Writer {
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_message, ignore_warning);
    png_infop info = png_create_info_struct(png);
    ~Writer() { png_destroy_write_struct(&png, &info); }
  } writer;
  const auto& [png, info] = writer;
  std::string content;
  png_set_write_fn(png, &content, write_to_memory, [](png_structp) {});
  const std::size_t bytes = pixels.element_bytes;
  png_set_IHDR(png, info, pixels.shape.width, pixels.shape.height, bytes == 2 ? 16 : 8,
               bytes <= 2 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_filter(png, 0, PNG_FILTER_SUB);
  png_set_compression_strategy(png, Z_RLE);  // Photos have no long repeats to search for.
  std::vector<png_bytep> rows = rows_of(pixels);
  png_set_rows(png, info, rows.data());
  png_write_png(png, info,
                bytes == 4 ? PNG_TRANSFORM_STRIP_FILLER_AFTER : PNG_TRANSFORM_SWAP_ENDIAN, nullptr);
  return content;
}

}  // namespace epiloom::io
