#pragma once

#include "epiloom/collections.hpp"

namespace epiloom::test {

/// In host memory.
Photo make_photo(Shape shape, const std::function<Color(int x, int y)>& color_at);

/// The largest difference in any channel; 256 if the sizes differ.
int max_difference(const Photo& a, const Photo& b);

/// The JPEG file with an EXIF block whose orientation tag is `orientation`.
std::string with_exif_orientation(const std::string& jpeg, int orientation);

struct Layout {
  int channels = 3;  ///< Grey, grey with alpha, RGB or RGBA. Grey is the photo's green.
  int bits = 8;      ///< Or 16.
};

/// Files in layouts that the product never writes, put together byte by byte. Alpha is one half.
std::string png_file(const Photo& photo, Layout layout);
std::string tiff_file(const Photo& photo, Layout layout, int orientation = 1);

}  // namespace epiloom::test
