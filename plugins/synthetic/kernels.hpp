#pragma once

#include "epiloom/image.hpp"
#include "street.hpp"

namespace epiloom::synthetic {

struct Viewpoint {
  Pinhole<double> camera;
  Mat3d street_from_camera;
  Vec3d centre;

  /// Its z in the camera's frame is 1, so a hit's distance is a depth.
  EPILOOM_HD Vec3d direction(double x, double y) const {
    return street_from_camera * camera.ray({x, y});
  }
};

struct RenderPhoto {
  Street street;
  Viewpoint viewpoint;
  float exposure;
  float noise;
  std::uint32_t noise_seed;
  ImageView<Color> photo;

  EPILOOM_HD void operator()(int x, int y) const {
    Vec3f sum = Vec3f::Zero();
    for (int sample = 0; sample < 4; ++sample) {  // On a rotated grid.
      const double across = 0.125 + 0.25 * sample;
      const double down = 0.125 + 0.25 * ((0x2031 >> (4 * sample)) & 3);
      sum += street.color(viewpoint.centre, viewpoint.direction(x + across, y + down));
    }
    Random random(noise_seed, x, y);
    Vec3f rgb = sum * (exposure / 4);
    for (int channel = 0; channel < 3; ++channel) {  // Three uniform numbers have a variance of 1.
      for (int term = 0; term < 3; ++term) rgb[channel] += noise * random.signed_uniform();
    }
    photo(x, y) = Color::from(rgb);
  }
};

struct RenderTruth {
  Street street;
  Viewpoint viewpoint;
  ImageView<float> depth;
  ImageView<float> normals;

  EPILOOM_HD void operator()(int x, int y) const {
    const Hit hit = street.cast(viewpoint.centre, viewpoint.direction(x + 0.5, y + 0.5));
    depth(x, y) = hit.is_sky() ? 0 : static_cast<float>(hit.distance);
    store_vector(normals, x, y,
                 (viewpoint.street_from_camera.transpose() * hit.normal).cast<float>());
  }
};

}  // namespace epiloom::synthetic
