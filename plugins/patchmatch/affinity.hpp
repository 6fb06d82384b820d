#pragma once

#include "pyramid.hpp"

namespace epiloom::patchmatch {

/// Says by its colour how likely another pixel is to lie on the same surface as this one.
struct Affinity {
  Vec3f centre;
  float sharpness;

  EPILOOM_HD Affinity(Texel own, float sigma)
      : centre(own.value()), sharpness(0.5F / square(sigma)) {}

  EPILOOM_HD float distance2(Texel other) const { return (other.value() - centre).squaredNorm(); }
  /// Of a Gaussian weight, negated.
  EPILOOM_HD float exponent(Texel other) const { return distance2(other) * sharpness; }
};

/// The root mean square of the colour differences to the diagonal neighbours.
EPILOOM_HD float contrast_at(ImageView<const Texel> image, int x, int y) {
  const Affinity affinity(image(x, y), 1);
  float sum = 0;
  EPILOOM_UNROLL
  for (int i = 0; i < 4; ++i)
    sum += affinity.distance2(image.clamped(x + (i & 1) * 2 - 1, y + (i & 2) - 1));
  return sqrtf(sum / 4);
}

}  // namespace epiloom::patchmatch
