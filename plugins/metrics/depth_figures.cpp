#include "dense_figures.hpp"

namespace epiloom::metrics {

Image<float> confirmed_depth(const Stream& stream, const Camera& camera, const PlacedDepth& map,
                             const std::vector<PlacedDepth>& others, int count) {
  const Vec2d photo_pixels(double(camera.width) / map.depth.width(),
                           double(camera.height) / map.depth.height());
  const auto is_confirmed = [&](const Vec2d& pixel, double z) {
    const Vec3d point = map.lift(pixel, z);
    int confirming = 0;
    for (const PlacedDepth& other : others) {
      const Vec3d seen = other.camera_from_world * point;
      const Vec2d there = other.camera.project(seen);
      const double found = seen.z() > 0 ? other.at(there) : 0;
      if (found <= 0) continue;
      const Vec3d back = map.camera_from_world * other.lift(there, found);
      confirming += (map.camera.project(back) - pixel).cwiseProduct(photo_pixels).norm() <= 1 &&
                    std::abs(back.z() - z) <= kTolerances.front() * z;
      if (confirming == count) return true;
    }
    return false;
  };
  Image<float> kept(stream, map.depth.shape());
  stream.device().parallel_for(kept.height(), [&](int y) {
    for (int x = 0; x < kept.width(); ++x) {
      const float z = map.depth.view()(x, y);
      kept.writable()(x, y) = z > 0 && is_confirmed({x + 0.5, y + 0.5}, z) ? z : 0;
    }
  });
  return kept;
}

Image<float> depth_errors(const Stream& stream, const Image<float>& truth,
                          const Image<float>& estimate) {
  Image<float> errors(stream, truth.shape());
  for (int y = 0; y < truth.height(); ++y) {
    const auto row = static_cast<int>((y + 0.5) * estimate.height() / truth.height());
    for (int x = 0; x < truth.width(); ++x) {
      const auto column = static_cast<int>((x + 0.5) * estimate.width() / truth.width());
      const float known = truth.view()(x, y);
      const float z = estimate.empty() ? 0 : estimate.view()(column, row);
      const float error = z > 0 ? 100 * std::abs(z - known) / known : INFINITY;
      errors.writable()(x, y) = known > 0 ? error : NAN;
    }
  }
  return errors;
}

Rates depth_rates(const Image<float>& errors) {
  const auto count_up_to = [&](double limit) {
    return double(std::ranges::count_if(errors.values(), [=](float e) { return e <= limit; }));
  };
  const double known = max(count_up_to(INFINITY), 1.0);
  const double estimated = max(count_up_to(std::numeric_limits<float>::max()), 1.0);
  Rates rates{};
  for (std::size_t i = 0; i < kTolerances.size(); ++i) {
    const double right = count_up_to(100 * kTolerances[i]);
    set_rates(rates, i, right / estimated, right / known);
  }
  return rates;
}

}  // namespace epiloom::metrics
