#include "stereo.hpp"

#include <algorithm>

#include "epiloom/random.hpp"

namespace epiloom {
inline namespace scenes {
namespace {

double smooth_noise(std::uint32_t seed, double x, double y) {
  const auto column = static_cast<int>(std::floor(x));
  const auto row = static_cast<int>(std::floor(y));
  const auto blend = [](double a, double b, double t) { return a + (b - a) * t * t * (3 - 2 * t); };
  const auto along = [&](int v) {
    return blend(Random(seed, column, v).uniform(), Random(seed, column + 1, v).uniform(),
                 x - column);
  };
  return blend(along(row), along(row + 1), y - row);
}

/// A point of the scene, by where the left image would show it.
struct StereoHit {
  bool in_front;
  double x;
};

struct Layers {
  StereoScene scene;

  double disparity(StereoHit hit, double y) const {
    const double across = hit.x / scene.shape.width - 0.5;
    const double down = y / scene.shape.height - 0.5;
    return hit.in_front ? scene.foreground_px + scene.slant_px * (down - across)
                        : scene.background_px + scene.slant_px * (down + across);
  }
  bool is_foreground(double x, double y) const {
    return std::abs(x / scene.shape.width - 0.5) < scene.foreground_side / 2 &&
           std::abs(y / scene.shape.height - 0.5) < scene.foreground_side / 2;
  }
  StereoHit from_left(double x, double y) const { return {is_foreground(x, y), x}; }
  StereoHit from_right(double x, double y) const {
    const auto on_layer = [&](bool in_front) {  // Solves x_left - disparity(x_left) = x.
      const double at_zero = disparity({in_front, 0}, y);
      return StereoHit{in_front, (x + at_zero) / (1 + at_zero - disparity({in_front, 1}, y))};
    };
    const StereoHit front = on_layer(true);
    return is_foreground(front.x, y) ? front : on_layer(false);
  }
};

StereoImage render_side(const Stream& stream, const Layers& layers, bool is_right) {
  const StereoScene& scene = layers.scene;
  const Buffer pixels = stream.allocate(scene.shape, scene.channels, Memory::host);
  stream.device().parallel_for(scene.shape.height, [&](int row) {
    const double y = row + (is_right ? scene.row_offset_px : 0);
    auto* out = reinterpret_cast<std::uint8_t*>(pixels.data.get()) +
                std::ptrdiff_t{row} * scene.shape.width * scene.channels;
    for (int x = 0; x < scene.shape.width; ++x) {
      const StereoHit hit = is_right ? layers.from_right(x, y) : layers.from_left(x, y);
      const double shade = texture_at(2 * scene.seed + hit.in_front, hit.x, y);
      Random random(scene.seed, is_right, x, row);
      for (int channel = 0; channel < scene.channels; ++channel) {
        const double tint = scene.channels > 1 && channel == (hit.in_front ? 2 : 0) ? 0.6 : 1;
        const double value = channel == 3 ? random.below(256)  // Which matchers must ignore.
                                          : shade * tint + scene.noise * random.signed_uniform();
        *out++ = static_cast<std::uint8_t>(std::clamp(value + 0.5, 0., 255.));
      }
    }
  });
  return {pixels};
}

}  // namespace

double texture_at(std::uint32_t seed, double x, double y) {
  return 95 * smooth_noise(3 * seed, x / 2.3, y / 2.3) +
         90 * smooth_noise(3 * seed + 1, x / 6.1, y / 6.1) +
         70 * smooth_noise(3 * seed + 2, x / 19.7, y / 19.7);
}

SyntheticPair make_stereo_pair(const StereoScene& scene) {
  const Stream stream;
  const Layers layers{scene};
  SyntheticPair made{{render_side(stream, layers, false), render_side(stream, layers, true)},
                     {stream, scene.shape},
                     {stream, scene.shape}};
  for (int y = 0; y < scene.shape.height; ++y) {
    for (int x = 0; x < scene.shape.width; ++x) {
      const StereoHit hit = layers.from_left(x, y);
      const double right_x = x - layers.disparity(hit, y);
      made.truth.writable()(x, y) = static_cast<float>(x - right_x);
      made.visible.writable()(x, y) = right_x >= 0 && right_x <= scene.shape.width - 1 &&
                                      layers.from_right(right_x, y).in_front == hit.in_front;
    }
  }
  return made;
}

double SyntheticPair::share_right(const Image<float>& disparity, double tolerance_px) const {
  if (disparity.shape() != truth.shape()) return 0;
  double seen = 0;
  double right = 0;
  for (std::size_t i = 0; i < truth.values().size(); ++i) {
    if (visible.values()[i] == 0) continue;
    ++seen;
    right += std::abs(disparity.values()[i] - truth.values()[i]) <= tolerance_px;
  }
  return right / seen;
}

}  // namespace scenes
}  // namespace epiloom
