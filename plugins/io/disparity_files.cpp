#include "disparity_files.hpp"

#include <fmt/format.h>

namespace epiloom::io {
namespace {

/// The 1st and the 99th percentile of a sample.
std::pair<float, float> usual_span(std::span<const float> map) {
  constexpr std::size_t kSampleStep = 7;
  std::vector<float> sample;
  for (std::size_t i = 0; i < map.size(); i += kSampleStep) {
    if (map[i] != kNoDisparity) sample.push_back(map[i]);
  }
  if (sample.empty()) return {0, 0};
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(sample, sample.begin() + std::ptrdiff_t(rank));
    return sample[rank];
  };
  const float low = ranked(sample.size() / 100);
  return {low, ranked(sample.size() * 99 / 100)};
}

std::array<Color, 256> colour_ramp() {
  const std::array<Vec3f, 5> stops{
      {{50, 40, 170}, {30, 170, 240}, {90, 230, 90}, {250, 210, 40}, {200, 20, 10}}};
  std::array<Color, 256> ramp{};
  for (int i = 0; i < 256; ++i) {
    ramp[i] = Color::from(stops[i / 64] + (stops[i / 64 + 1] - stops[i / 64]) * (i % 64) / 64);
  }
  return ramp;
}

}  // namespace

void write_pfm(const Image<float>& map, OutputFile& file) {
  file.write(fmt::format("Pf\n{} {}\n-1.0\n", map.width(), map.height()));
  for (int y = map.height(); y-- > 0;) {
    file.write(std::as_bytes(std::span(&map.view()(0, y), map.width())));
  }
}

KittiMap to_kitti(const Stream& stream, const Image<float>& disparity) {
  KittiMap map{{stream, disparity.shape()}};
  std::uint16_t* out = map.values.writable().data;
  for (const float value : disparity.values()) {
    const float rounded = value * 256 + 0.5F;
    const bool fits = value >= 0 && rounded < 65536;
    *out++ = fits ? static_cast<std::uint16_t>(max(rounded, 1.F)) : 0;  // 0 would mean none.
    map.pixels_lost += !fits && value != kNoDisparity;
  }
  return map;
}

Photo to_preview(const Stream& stream, const Image<float>& disparity) {
  const std::array<Color, 256> ramp = colour_ramp();
  const auto [low, high] = usual_span(disparity.values());
  const float scale = 255 / max(high - low, 1.F);
  Photo preview(stream, disparity.shape());
  Color* out = preview.writable().data;
  for (const float value : disparity.values()) {
    *out++ = value == kNoDisparity ? Color{} : ramp[int(clamp((value - low) * scale, 0.F, 255.F))];
  }
  return preview;
}

}  // namespace epiloom::io
