#include "range_estimate.hpp"

#include "epiloom/launch.hpp"
#include "kernels.hpp"

namespace epiloom::stereo_checks {
namespace {

constexpr int kSmallWidth = 400;
/// Mistakes are scattered, or lie where the images do not confirm them. A surface of this many
/// small pixels counts, however little of the image that is.
constexpr std::size_t kLeastSurface = 100;
constexpr int kCountStep = 16;

struct Span {
  float lowest = kNoDisparity;
  float highest = -kNoDisparity;
};

Image<std::uint8_t> shrink(const Stream& stream, const StereoImage& image, int factor) {
  Image<std::uint8_t> small(stream,
                            {divide_up(image.width(), factor), divide_up(image.height(), factor)});
  launch(stream, small.shape(), Shrink{image.view(), small.writable(), factor});
  return small;
}

/// Takes the pixels that steps of at most one disparity lead to out of `map`, and returns them.
std::vector<float> take_surface(ImageView<float> map, int first_x, int first_y) {
  std::vector<std::pair<int, int>> pixels{{first_x, first_y}};
  std::vector<float> values{std::exchange(map(first_x, first_y), kNoDisparity)};
  for (std::size_t next = 0; next < pixels.size(); ++next) {
    const auto [x, y] = pixels[next];
    for (const auto& [u, v] : {std::pair(x - 1, y), {x + 1, y}, {x, y - 1}, {x, y + 1}}) {
      if (!map.contains(u, v) || std::abs(map(u, v) - values[next]) > 1) continue;
      pixels.emplace_back(u, v);
      values.push_back(std::exchange(map(u, v), kNoDisparity));
    }
  }
  return values;
}

std::optional<Span> span_of_surfaces(ImageView<float> map) {
  std::optional<Span> span;
  for (int y = 0; y < map.height; ++y) {
    for (int x = 0; x < map.width; ++x) {
      if (map(x, y) == kNoDisparity) continue;
      const std::vector<float> surface = take_surface(map, x, y);
      if (surface.size() < kLeastSurface) continue;
      const auto [lowest, highest] = std::ranges::minmax(surface);
      const Span known = span.value_or(Span());
      span = {min(known.lowest, lowest), max(known.highest, highest)};
    }
  }
  return span;
}

}  // namespace

DisparityRange estimate_range(const StereoMatcher& matcher, const Stream& stream,
                              const StereoPair& pair, std::optional<int> first) {
  const int factor = divide_up(pair.left.width(), kSmallWidth);
  const Image<std::uint8_t> left = shrink(stream, pair.left, factor);
  const Image<std::uint8_t> right = shrink(stream, pair.right, factor);
  const int reach = left.width() / 2;
  const DisparityMap coarse = matcher.run(stream, {{left.buffer()}, {right.buffer()}},
                                          {first ? *first / factor - 1 : -reach, 2 * reach + 1});
  const Image<float> confirmed(stream, left.shape());
  launch(stream, left.shape(),
         Confirm{left.view(), right.view(), coarse.disparity.view(), confirmed.writable()});

  const auto [lowest, highest] = span_of_surfaces(confirmed.on_host(stream).writable())
                                     .value_or(Span{0, float(left.width()) / 4});
  // The margins are for what is too thin or too blank to be seen in the small images.
  const float from = lowest - 2 - (highest - lowest) / 4;
  const float to = highest + 2 + (highest - lowest) / 2;
  if (!first) {
    first = static_cast<int>(std::floor(from * float(factor)));
    if (lowest > -1) first = max(*first, 0);  // Parallel cameras see nothing below 0.
  }
  const int count = static_cast<int>(std::ceil(to * float(factor))) - *first + 1;
  return {*first,
          clamp(divide_up(count, kCountStep) * kCountStep, kCountStep, DisparityRange::kMaxCount)};
}

}  // namespace epiloom::stereo_checks
