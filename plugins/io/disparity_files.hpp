#pragma once

#include "epiloom/collections.hpp"
#include "epiloom/stereo_pair.hpp"

// Maps are in host memory, with `kNoDisparity` where they have no value.

namespace epiloom::io {

void write_pfm(const Image<float>& map, OutputFile& file);

struct KittiMap {
  Image<std::uint16_t> values;  ///< Disparity times 256; 0 for none.
  std::size_t pixels_lost = 0;  ///< Those with a disparity that it cannot hold, which become 0.
};
KittiMap to_kitti(const Stream& stream, const Image<float>& disparity);

/// From blue (far) to red (near) over the map's own 1st to 99th percentile; black for no value.
Photo to_preview(const Stream& stream, const Image<float>& disparity);

}  // namespace epiloom::io
