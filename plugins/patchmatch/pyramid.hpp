#pragma once

#include <array>
#include <bit>
#include <tuple>

#include "epiloom/collections.hpp"

namespace epiloom::patchmatch {

/// Luma has 16 bits, because averaging brings out texture fainter than one grey level.
struct Texel {
  std::uint32_t packed;

  static constexpr float kLumaPerGrey = 257;

  /// From (grey, blueness, redness), in grey levels.
  EPILOOM_HD static Texel from(const Vec3f& value) {
    const auto chroma = [](float difference) {
      return static_cast<std::uint32_t>(difference + 128.5F);
    };
    return {static_cast<std::uint32_t>(rintf(value.x() * kLumaPerGrey)) | chroma(value.y()) << 16U |
            chroma(value.z()) << 24U};
  }
  EPILOOM_HD std::uint16_t luma() const { return static_cast<std::uint16_t>(packed); }
  EPILOOM_HD float grey() const { return field(packed & 0xFFFFU) * (1 / kLumaPerGrey); }
  EPILOOM_HD Vec3f value() const {
    return {grey(), field(packed >> 16U & 0xFFU) - 128, field(packed >> 24U) - 128};
  }

  /// As a cast would, but without the GPU's slow conversion unit.
  EPILOOM_HD static float field(std::uint32_t bits) {
    return std::bit_cast<float>(0x4B000000U | bits) - 0x1p23F;
  }
};

inline constexpr int kMaxLevels = 10;

/// Level `n` shows the photo at exactly 2⁻ⁿ of its scale; an odd side is rounded up.
using Pyramid = std::array<Image<Texel>, kMaxLevels>;

inline Shape shape_at(int level, const Camera& camera) {
  return {divide_up(camera.width, 1 << level), divide_up(camera.height, 1 << level)};
}

inline Pinhole<double> camera_at(int level, const Camera& camera) {
  const double scale = std::ldexp(1.0, -level);
  return camera.pinhole().scaled(scale, scale);
}

/// For each view, with the levels from 0 to `top`.
std::vector<Pending<Pyramid>> plan_pyramids(Planner& planner, const Scene& scene, int top);

struct ConvertPhoto {
  ImageView<const Color> photo;
  ImageView<Texel> level;

  EPILOOM_HD void operator()(int x, int y) const {
    const Vec3f rgb = photo(x, y).rgb();
    const float grey = 0.299F * rgb.x() + 0.587F * rgb.y() + 0.114F * rgb.z();
    level(x, y) = Texel::from({grey, 0.56F * (rgb.z() - grey), 0.71F * (rgb.x() - grey)});
  }
};

struct Halve {
  ImageView<const Texel> fine;
  ImageView<Texel> coarse;

  EPILOOM_HD void operator()(int x, int y) const {
    const auto weight = [](int offset) { return offset == 0 || offset == 1 ? 0.44F : 0.06F; };
    Vec3f sum = Vec3f::Zero();
    for (int dy = -1; dy <= 2; ++dy) {
      for (int dx = -1; dx <= 2; ++dx) {
        sum += weight(dx) * weight(dy) * fine.clamped(2 * x + dx, 2 * y + dy).value();
      }
    }
    coarse(x, y) = Texel::from(sum);
  }
};

}  // namespace epiloom::patchmatch
