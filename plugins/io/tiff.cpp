#include <tiffio.h>

#include <array>
#include <cstring>
#include <sstream>
#include <tiffio.hxx>

#include "codecs.hpp"
#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

using Tiff = std::unique_ptr<TIFF, void (*)(TIFF*)>;

template <class Stream>
Tiff open_tiff(Stream* stream) {
  [[maybe_unused]] static const bool kSilenced =
      (TIFFSetErrorHandler(nullptr), TIFFSetWarningHandler(nullptr), true);
  return {TIFFStreamOpen("photo", stream), TIFFClose};
}

/// libtiff would darken the pixels by an alpha that they are not multiplied with yet.
void declare_alpha_applied(TIFF* tiff) {
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count == 0) return;
  std::vector<std::uint16_t> applied(count, EXTRASAMPLE_ASSOCALPHA);
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, applied.data());
}

/// A file whose pixels libtiff can read.
struct TiffReader {
  explicit TiffReader(std::string_view content) : input(std::string(content)) {
    if (!tiff) throw InputError("its TIFF directory is damaged or cut off");
    if (std::array<char, 1024> cause{}; TIFFRGBAImageOK(tiff.get(), cause.data()) == 0) {
      throw InputError(cause.data());
    }
    // Of the compressions, Zstandard goes furthest: 4 bytes for 128 KiB.
    const double best_ratio = tag(TIFFTAG_COMPRESSION) == COMPRESSION_NONE ? 1 : 32768;
    require_room(content, shape(), best_ratio * 8 / tag(TIFFTAG_BITSPERSAMPLE));
  }

  template <class T = std::uint16_t>
  T tag(std::uint32_t name) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff.get(), name, &value);
    return value;
  }
  Shape shape() const {
    return checked_shape(tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                         tag<std::uint32_t>(TIFFTAG_IMAGELENGTH));
  }

  std::istringstream input;
  Tiff tiff = open_tiff<std::istream>(&input);
};

constexpr const char* kDamagedPixels = "its pixels are damaged or cut off";

}  // namespace

Decoded decode_tiff(const Stream& stream, std::string_view content) {
  const TiffReader reader(content);
  declare_alpha_applied(reader.tiff.get());
  const Shape shape = reader.shape();
  const std::uint16_t orientation = reader.tag(TIFFTAG_ORIENTATION);
  const bool is_grey = reader.tag(TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_MINISBLACK;
  Decoded decoded{{shape, orientation != ORIENTATION_TOPLEFT, is_grey}, Photo(stream, shape)};
  // Asking for the file's own orientation gives the rows as they are stored.
  auto* pixels = reinterpret_cast<std::uint32_t*>(decoded.photo.writable().data);
  if (TIFFReadRGBAImageOriented(reader.tiff.get(), shape.width, shape.height, pixels, orientation,
                                1) == 0) {
    throw InputError(kDamagedPixels);
  }
  return decoded;
}

DeepPhoto decode_deep_tiff(const Stream& stream, std::string_view content) {
  const TiffReader reader(content);
  TIFF* tiff = reader.tiff.get();
  const int meaning = reader.tag(TIFFTAG_PHOTOMETRIC);
  const int channels = reader.tag(TIFFTAG_SAMPLESPERPIXEL);
  const Shape shape = reader.shape();
  if (reader.tag(TIFFTAG_BITSPERSAMPLE) != 16 || TIFFIsTiled(tiff) != 0 || channels > 4 ||
      meaning != (channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB) ||
      TIFFScanlineSize(tiff) != 2 * shape.width * channels) {
    return {};
  }
  DeepPhoto deep{{stream, {shape.width * channels, shape.height}}, channels};
  for (int y = 0; y < shape.height; ++y) {
    if (TIFFReadScanline(tiff, &deep.samples.writable()(0, y), y) < 0) {
      throw InputError(kDamagedPixels);
    }
  }
  return deep;
}

std::string encode_tiff(const Photo& photo) {
  std::ostringstream output;
  {
    const Tiff tiff = open_tiff<std::ostream>(&output);
    for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, photo.width()},
                                     {TIFFTAG_IMAGELENGTH, photo.height()},
                                     {TIFFTAG_SAMPLESPERPIXEL, 3},
                                     {TIFFTAG_BITSPERSAMPLE, 8},
                                     {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                                     {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                                     {TIFFTAG_ROWSPERSTRIP, 64}}) {
      TIFFSetField(tiff.get(), tag, value);
    }
    std::vector<std::array<std::uint8_t, 3>> row(photo.width());
    for (int y = 0; y < photo.height(); ++y) {
      for (int x = 0; x < photo.width(); ++x) std::memcpy(&row[x], &photo.view()(x, y), 3);
      if (TIFFWriteScanline(tiff.get(), row.data(), y, 0) < 0) {
        throw std::runtime_error("encoding the TIFF file failed");
      }
    }
  }
  return std::move(output).str();
}

}  // namespace epiloom::io
