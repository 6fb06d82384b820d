#include "images.hpp"

#include <zlib.h>

#include <array>
#include <map>

namespace epiloom::test {
namespace {

using namespace std::string_literals;

std::string big_endian(std::size_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

/// A 16-bit sample is 257 times the 8-bit one, give or take less than half a step.
std::string row_of_samples(const Photo& photo, int y, Layout layout) {
  std::string row;
  for (int x = 0; x < photo.width(); ++x) {
    const Color color = photo.view()(x, y);
    std::vector<int> samples{color.red, color.green, color.blue};
    if (layout.channels < 3) samples = {color.green};
    if (layout.channels % 2 == 0) samples.push_back(128);
    for (const int sample : samples) {
      const int wide = 257 * sample + (sample < 128 ? 60 : -60);
      row += layout.bits == 8 ? big_endian(sample, 1) : big_endian(wide, 2);
    }
  }
  return row;
}

std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size(), 4) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()), 4);
}

/// A big-endian TIFF header, `data`, and a directory whose tags hold one short each.
std::string tiff_structure(const std::string& data, const std::map<int, std::size_t>& tags) {
  std::string file = "MM\0*"s + big_endian(8 + data.size(), 4) + data + big_endian(tags.size(), 2);
  for (const auto& [tag, value] : tags) {
    file += big_endian(tag, 2) + big_endian(3, 2) + big_endian(1, 4) + big_endian(value << 16U, 4);
  }
  return file + big_endian(0, 4);
}

constexpr int kOrientationTag = 274;

}  // namespace

Photo make_photo(Shape shape, const std::function<Color(int x, int y)>& color_at) {
  Photo photo(Stream(), shape);
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) photo.writable()(x, y) = color_at(x, y);
  }
  return photo;
}

int max_difference(const Photo& a, const Photo& b) {
  if (a.shape() != b.shape()) return 256;
  int largest = 0;
  for (std::size_t i = 0; i < a.values().size(); ++i) {
    const Color p = a.values()[i];
    const Color q = b.values()[i];
    largest = std::max(
        {largest, std::abs(p.red - q.red), std::abs(p.green - q.green), std::abs(p.blue - q.blue)});
  }
  return largest;
}

std::string with_exif_orientation(const std::string& jpeg, int orientation) {
  const std::string exif = "Exif\0\0"s + tiff_structure("", {{kOrientationTag, orientation}});
  return jpeg.substr(0, 2) + "\xFF\xE1" + big_endian(exif.size() + 2, 2) + exif + jpeg.substr(2);
}

std::string png_file(const Photo& photo, Layout layout) {
  std::string rows;
  for (int y = 0; y < photo.height(); ++y) rows += '\0' + row_of_samples(photo, y, layout);
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  const int color_type = std::array{0, 4, 2, 6}.at(layout.channels - 1);
  return "\x89PNG\r\n\x1A\n" +
         png_chunk("IHDR", big_endian(photo.width(), 4) + big_endian(photo.height(), 4) +
                               big_endian(layout.bits, 1) + big_endian(color_type, 1) + "\0\0\0"s) +
         png_chunk("IDAT", packed.substr(0, size)) + png_chunk("IEND", "");
}

std::string tiff_file(const Photo& photo, Layout layout, int orientation) {
  std::string rows;
  for (int y = 0; y < photo.height(); ++y) rows += row_of_samples(photo, y, layout);
  if (rows.size() > UINT16_MAX)
    throw std::logic_error("the photo is too large for one short strip");
  std::map<int, std::size_t> tags{{256, photo.width()},
                                  {257, photo.height()},
                                  {258, layout.bits},
                                  {262, layout.channels < 3 ? 1 : 2},  // Grey or RGB.
                                  {273, 8},                            // Where the strip starts.
                                  {kOrientationTag, orientation},
                                  {277, layout.channels},
                                  {279, rows.size()}};
  if (layout.channels % 2 == 0) tags[338] = 2;  // The colours are not multiplied with alpha.
  return tiff_structure(rows, tags);
}

}  // namespace epiloom::test
