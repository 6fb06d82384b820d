#pragma once

#include <string>
#include <string_view>

#include "epiloom/collections.hpp"

// JPEG, PNG and TIFF. Grey and 16-bit pixels become 8-bit colour, and alpha is ignored.
// Streams are on the CPU; failures to decode are `InputError`s.

namespace epiloom::io {

struct PhotoInfo {
  Shape shape;
  bool has_turning_tag = false;  ///< A viewer would turn or mirror it.
  bool is_grey = false;
};

/// Sixteen-bit samples as stored: grey or red, green and blue, perhaps followed by alpha.
struct DeepPhoto {
  Image<std::uint16_t> samples;
  int channels = 1;
};

struct PngHeader {
  Shape shape;
  int bits = 0;
  int channels = 0;
};

/// The content decides the format.
Photo decode_photo(const Stream& stream, std::string_view content);
/// Goes through all of the content, so it fails where `decode_photo` would, but faster.
PhotoInfo check_photo(const Stream& stream, std::string_view content);
/// Empty unless it is a 16-bit PNG file, or a 16-bit TIFF file of interleaved strips.
DeepPhoto decode_deep_photo(const Stream& stream, std::string_view content);
/// The size and depth of a whole PNG file, without decoding it; none for another format.
std::optional<PngHeader> peek_png(std::string_view content);
/// For elements of 1 byte (grey), 2 (16-bit grey), 3 or 4 (colour; the last is left out).
std::string encode_png(const Buffer& pixels);
/// The extension of `name` decides the format; PNG if it is none of the three.
std::string encode_photo(const Photo& photo, const fs::path& name);

}  // namespace epiloom::io
