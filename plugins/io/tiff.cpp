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

}  // namespace

Decoded decode_tiff(const Stream& stream, std::string_view content) {
  std::istringstream input{std::string(content)};
  const Tiff tiff = open_tiff<std::istream>(&input);
  if (!tiff) throw InputError("its TIFF directory is damaged or cut off");
  if (std::array<char, 1024> cause{}; TIFFRGBAImageOK(tiff.get(), cause.data()) == 0) {
    throw InputError(cause.data());
  }
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  declare_alpha_applied(tiff.get());

  const Shape shape = checked_shape(width, height);
  Decoded decoded{{shape, orientation != ORIENTATION_TOPLEFT}, Photo(stream, shape)};
  // Asking for the file's own orientation gives the rows as they are stored.
  auto* pixels = reinterpret_cast<std::uint32_t*>(decoded.photo.writable().data);
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, pixels, orientation, 1) == 0) {
    throw InputError("its pixels are damaged or cut off");
  }
  return decoded;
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
