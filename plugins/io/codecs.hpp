#pragma once

#include "photo_file.hpp"

namespace epiloom::io {

struct Decoded {
  PhotoInfo info;
  Photo photo;
};

inline bool is_png(std::string_view content) { return content.starts_with("\x89PNG"); }

/// Refuses a header that promises more pixels than the best compression could put in the file.
void require_room(std::string_view content, Shape shape, double most_pixels_per_byte);
/// For an EXIF block that opens with "Exif\0\0".
bool exif_turns_image(std::string_view exif);

Decoded decode_jpeg(const Stream& stream, std::string_view content, unsigned shrink_factor);
Decoded decode_png(const Stream& stream, std::string_view content);
Decoded decode_tiff(const Stream& stream, std::string_view content);
DeepPhoto decode_deep_png(const Stream& stream, std::string_view content);
DeepPhoto decode_deep_tiff(const Stream& stream, std::string_view content);

inline constexpr int kJpegQuality = 98;

std::string encode_photo(const Photo& photo, const fs::path& name, int jpeg_quality);
std::string encode_jpeg(const Photo& photo, int quality);
std::string encode_tiff(const Photo& photo);

}  // namespace epiloom::io
