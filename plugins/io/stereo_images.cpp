#include "stereo_images.hpp"

#include <bit>

#include "epiloom/error.hpp"
#include "photo_file.hpp"

namespace epiloom::io {
namespace {

/// As many bits as the sensor had, going by its brightest sample.
int sensor_bits(const DeepPhoto& deep) {
  const std::span<const std::uint16_t> samples = deep.samples.values();
  unsigned any = 0;
  for (std::size_t i = 0; i < samples.size(); i += deep.channels) {
    for (int channel = 0; channel < (deep.channels < 3 ? 1 : 3); ++channel)
      any |= samples[i + channel];
  }
  const int used = std::bit_width(any);
  return max(used + used % 2, 8);
}

Photo highest_bytes(const Stream& stream, const DeepPhoto& deep, int bits) {
  Photo photo(stream, {deep.samples.width() / deep.channels, deep.samples.height()});
  for (std::size_t i = 0; i < photo.shape().count(); ++i) {
    const auto byte = [&](int channel) {
      const std::size_t index = i * deep.channels + (deep.channels < 3 ? 0 : channel);
      return static_cast<std::uint8_t>(deep.samples.values()[index] >> (bits - 8));
    };
    photo.writable()[i] = {byte(0), byte(1), byte(2), 0};
  }
  return photo;
}

StereoImage to_grey(const Stream& stream, const StereoImage& image) {
  const Image<std::uint8_t> grey(stream, image.pixels.shape);
  const ImageView<std::uint8_t> to = grey.writable();
  const StereoImageView from = image.view();
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) to(x, y) = from.grey(x, y);
  }
  return {grey.buffer()};
}

}  // namespace

StereoPair decode_pair(const Stream& stream, const PairFiles& files, bool grey) {
  const std::array paths{files.left, files.right};
  const std::array contents{read_file(files.left), read_file(files.right)};
  const auto on_both_sides = [&](const auto& work) {
    stream.device().parallel_for(
        2, [&](int side) { with_context(paths[side].string(), [&] { work(side); }); });
  };
  std::array<DeepPhoto, 2> deep;
  on_both_sides([&](int side) { deep[side] = decode_deep_photo(stream, contents[side]); });
  const int bits = max(sensor_bits(deep[0]), sensor_bits(deep[1]));

  std::array<StereoImage, 2> images;
  on_both_sides([&](int side) {
    const Photo photo = deep[side].samples.empty() ? decode_photo(stream, contents[side])
                                                   : highest_bytes(stream, deep[side], bits);
    images[side] = grey ? to_grey(stream, {photo.buffer()}) : StereoImage{photo.buffer()};
  });
  return {images[0], images[1]};
}

}  // namespace epiloom::io
