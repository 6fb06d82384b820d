#include "photo_file.hpp"

#include <fmt/format.h>
#include <libexif/exif-data.h>

#include "codecs.hpp"
#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

bool is_tiff(std::string_view content) {
  return content.starts_with("II") || content.starts_with("MM");
}

Decoded decode(const Stream& stream, std::string_view content, unsigned jpeg_shrink_factor) {
  if (content.empty()) throw InputError("the file is empty");
  if (content.starts_with("\xFF\xD8")) return decode_jpeg(stream, content, jpeg_shrink_factor);
  if (is_png(content)) return decode_png(stream, content);
  if (is_tiff(content)) return decode_tiff(stream, content);
  throw InputError("it is not a JPEG, PNG or TIFF file");
}

}  // namespace

void require_room(std::string_view content, Shape shape, double most_pixels_per_byte) {
  if (double(shape.count()) <= most_pixels_per_byte * double(content.size())) return;
  throw InputError(fmt::format(
      "its header promises {}x{} pixels, and its {} bytes cannot hold them; is it cut off?",
      shape.width, shape.height, content.size()));
}

bool exif_turns_image(std::string_view exif) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()),
      exif_data_unref);
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  return entry != nullptr && entry->size >= 2 &&
         exif_get_short(entry->data, exif_data_get_byte_order(data.get())) > 1;
}

Photo decode_photo(const Stream& stream, std::string_view content) {
  return decode(stream, content, 1).photo;
}

PhotoInfo check_photo(const Stream& stream, std::string_view content) {
  return decode(stream, content, 8).info;
}

DeepPhoto decode_deep_photo(const Stream& stream, std::string_view content) {
  if (is_png(content)) return decode_deep_png(stream, content);
  return is_tiff(content) ? decode_deep_tiff(stream, content) : DeepPhoto();
}

std::string encode_photo(const Photo& photo, const fs::path& name) {
  return encode_photo(photo, name, kJpegQuality);
}

std::string encode_photo(const Photo& photo, const fs::path& name, int jpeg_quality) {
  const auto has_extension = [extension = name.extension()](const char* wanted) {
    return strcasecmp(extension.c_str(), wanted) == 0;
  };
  if (has_extension(".jpg") || has_extension(".jpeg")) return encode_jpeg(photo, jpeg_quality);
  if (has_extension(".tif") || has_extension(".tiff")) return encode_tiff(photo);
  return encode_png(photo.buffer());
}

}  // namespace epiloom::io
