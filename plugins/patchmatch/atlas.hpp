#pragma once

#include <memory>

#include "pyramid.hpp"

namespace epiloom::patchmatch {

/// The luma of all of a view's sources in one image. A warp whose threads read different textures
/// runs at a quarter of the rate; with one texture each pixel is free to choose its sources.
struct Atlas {
  ImageView<const std::uint16_t> luma;
  unsigned long long texture = 0;  ///< On CUDA.

  /// Bilinear, at image coordinates, from 0 to 1.
  EPILOOM_HD float sample(float x, float y) const {
#ifdef __CUDA_ARCH__
    return tex2D<float>(texture, x, y);
#else
    using Pair [[gnu::may_alias, gnu::aligned(2)]] = std::int32_t;
    x = clamp(x - 0.5F, 0.F, float(luma.width - 2));
    y = clamp(y - 0.5F, 0.F, float(luma.height - 2));
    const auto left = static_cast<int>(x);
    const auto top = static_cast<int>(y);
    const auto blend_row = [&](const std::uint16_t* first_row) {
      const std::int32_t pair =
          *reinterpret_cast<const Pair*>(first_row + (top * luma.width + left));
      const auto first = float(pair & 0xFFFF);
      return first + (x - float(left)) * (float(pair >> 16 & 0xFFFF) - first);
    };
    const float upper = blend_row(luma.data);
    return (upper + (y - float(top)) * (blend_row(luma.data + luma.width) - upper)) *
           (1.F / 0xFFFF);
#endif
  }
};

/// A source's cell of the atlas. It is turned by quarters to lie as the reference does, so that
/// neighbouring pixels read neighbouring memory.
struct Tile {
  ImageView<const Texel> image;
  int quarter_turns = 0;
};

struct FillAtlas {
  static constexpr int kMargin = 8;  ///< Around each tile, repeating its border.

  ImageView<const Tile> tiles;
  int columns;
  int cell_width;
  int cell_height;
  ImageView<std::uint16_t> luma;

  EPILOOM_HD void operator()(int x, int y) const {
    const int index = y / cell_height * columns + x / cell_width;
    if (index >= tiles.width) {
      luma(x, y) = 0;
      return;
    }
    const auto [image, turns] = tiles[index];
    const int u = x % cell_width - kMargin;
    const int v = y % cell_height - kMargin;
    const int across = turns % 2 == 0 ? u : v;
    const int down = turns % 2 == 0 ? v : u;
    luma(x, y) = image
                     .clamped(turns >= 2 ? image.width - 1 - across : across,
                              turns == 1 || turns == 2 ? image.height - 1 - down : down)
                     .luma();
  }
};

/// Sets `atlas.texture`, which is valid while the result lives. That waits for the stream to end.
std::shared_ptr<void> bind_texture(const Stream& stream, Atlas& atlas);

}  // namespace epiloom::patchmatch
