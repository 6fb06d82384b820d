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

std::vector<png_bytep> rows_of(const Photo& photo) {
  std::vector<png_bytep> rows(photo.height());
  for (int y = 0; y < photo.height(); ++y) {
    rows[y] = reinterpret_cast<png_bytep>(&photo.writable()(0, y));
  }
  return rows;
}

}  // namespace

Decoded decode_png(const Stream& stream, std::string_view content) {
  struct Reader {
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_message, ignore_warning);
    png_infop info = png_create_info_struct(png);
    ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
  } reader;
  const auto& [png, info] = reader;
  png_set_read_fn(png, &content, read_from_memory);
  png_read_info(png, info);
  const Shape shape =
      checked_shape(png_get_image_width(png, info), png_get_image_height(png, info));

  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_filler(png, 0, PNG_FILLER_AFTER);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);
  Decoded decoded{{shape}, Photo(stream, shape)};
  png_read_image(png, rows_of(decoded.photo).data());
  png_read_end(png, info);

  png_bytep exif = nullptr;
  if (png_uint_32 bytes = 0; png_get_eXIf_1(png, info, &bytes, &exif) != 0) {
    decoded.info.has_turning_tag = exif_turns_image(
        std::string("Exif\0\0", 6).append(reinterpret_cast<const char*>(exif), bytes));
  }
  return decoded;
}

std::string encode_png(const Photo& photo) {
  struct Writer {
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_message, ignore_warning);
    png_infop info = png_create_info_struct(png);
    ~Writer() { png_destroy_write_struct(&png, &info); }
  } writer;
  const auto& [png, info] = writer;
  std::string content;
  png_set_write_fn(png, &content, write_to_memory, [](png_structp) {});
  png_set_IHDR(png, info, photo.width(), photo.height(), 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_filter(png, 0, PNG_FILTER_SUB);
  png_set_compression_strategy(png, Z_RLE);  // Photos have no long repeats to search for.
  std::vector<png_bytep> rows = rows_of(photo);
  png_set_rows(png, info, rows.data());
  png_write_png(png, info, PNG_TRANSFORM_STRIP_FILLER_AFTER, nullptr);
  return content;
}

}  // namespace epiloom::io
