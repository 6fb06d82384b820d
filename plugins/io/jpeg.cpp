#include <cstdio>  // Before jpeglib.h, which needs it.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>

#include "codecs.hpp"
#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

[[noreturn]] void throw_message(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw InputError(message.data());
}

// libjpeg warns both of quirks that cameras have, and of pixels that it had to make up.
void throw_if_pixels_are_lost(j_common_ptr codec, int level) {
  const int code = codec->err->msg_code;
  if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                    code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC)) {
    throw_message(codec);
  }
}

template <class State>
struct Codec : State {
  Codec() : State{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_message;
    errors.emit_message = throw_if_pixels_are_lost;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  jpeg_error_mgr errors{};
};

JSAMPROW row_of(const Photo& photo, JDIMENSION y) {
  return reinterpret_cast<JSAMPROW>(&photo.writable()(0, static_cast<int>(y)));
}

}  // namespace

Decoded decode_jpeg(const Stream& stream, std::string_view content, unsigned shrink_factor) {
  Codec<jpeg_decompress_struct> jpeg;
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(content.data()), content.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);

  Decoded decoded{{checked_shape(jpeg.image_width, jpeg.image_height)}};
  // Huffman coding takes at least a bit for each block of 64 pixels.
  if (jpeg.arith_code == 0) require_room(content, decoded.info.shape, 64 * 8);
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    decoded.info.has_turning_tag |= block.starts_with("Exif") && exif_turns_image(block);
  }
  decoded.info.is_grey = jpeg.jpeg_color_space == JCS_GRAYSCALE;
  jpeg.out_color_space = JCS_EXT_RGBX;
  jpeg.scale_denom = shrink_factor;
  jpeg_start_decompress(&jpeg);
  decoded.photo = Photo(stream, checked_shape(jpeg.output_width, jpeg.output_height));
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = row_of(decoded.photo, jpeg.output_scanline);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  return decoded;
}

std::string encode_jpeg(const Photo& photo, int quality) {
  struct Output {
    unsigned char* data = nullptr;
    unsigned long size = 0;
    ~Output() { std::free(data); }
  } output;
  Codec<jpeg_compress_struct> jpeg;
  jpeg_create_compress(&jpeg);
  jpeg_mem_dest(&jpeg, &output.data, &output.size);
  jpeg.image_width = photo.width();
  jpeg.image_height = photo.height();
  jpeg.input_components = sizeof(Color);
  jpeg.in_color_space = JCS_EXT_RGBX;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  while (jpeg.next_scanline < jpeg.image_height) {
    JSAMPROW row = row_of(photo, jpeg.next_scanline);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  return {reinterpret_cast<const char*>(output.data), output.size};
}

}  // namespace epiloom::io
