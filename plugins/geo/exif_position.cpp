#include "exif_position.hpp"

#include <libexif/exif-data.h>

#include <memory>

namespace epiloom::geo {

std::optional<Vec3d> exif_position(const fs::path& photo) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new_from_file(photo.c_str()),
                                                            exif_data_unref);
  if (!data) return std::nullopt;
  const auto entry_of = [&](int tag) {
    return exif_content_get_entry(data->ifd[EXIF_IFD_GPS], static_cast<ExifTag>(tag));
  };
  // Degrees, minutes and seconds, or a lone number. The tag before it gives the sign.
  const auto value_of = [&](int tag, unsigned char negative) -> double {
    const ExifEntry* entry = entry_of(tag);
    if (entry == nullptr || entry->format != EXIF_FORMAT_RATIONAL || entry->size < 8) return NAN;
    double sum = 0;
    for (std::size_t part = 0; part < std::min(entry->size / 8, 3U); ++part) {
      const auto [above, below] =
          exif_get_rational(entry->data + 8 * part, exif_data_get_byte_order(data.get()));
      if (below == 0 && part == 0) return NAN;
      if (below != 0) sum += double(above) / below / std::pow(60, part);
    }
    const ExifEntry* sign = entry_of(tag - 1);
    return sign != nullptr && sign->size > 0 && sign->data[0] == negative ? -sum : sum;
  };
  const Vec3d position(value_of(EXIF_TAG_GPS_LONGITUDE, 'W'), value_of(EXIF_TAG_GPS_LATITUDE, 'S'),
                       value_of(EXIF_TAG_GPS_ALTITUDE, 1));
  const bool has_fix = std::abs(position.x()) <= 180 && std::abs(position.y()) <= 90 &&
                       !position.head<2>().isZero(0);
  return has_fix ? std::optional(position) : std::nullopt;
}

}  // namespace epiloom::geo
