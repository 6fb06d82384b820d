#pragma once

#include "atlas.hpp"
#include "epiloom/model.hpp"
#include "plane.hpp"

namespace epiloom::patchmatch {

/// From a reference pixel and its inverse depth to homogeneous coordinates in another image.
struct Transfer {
  Mat3f at_infinity;
  Vec3f per_inverse_depth;

  EPILOOM_HD Vec3f operator()(const Vec2f& pixel, float inverse_depth) const {
    return at_infinity.col(0) * pixel.x() + at_infinity.col(1) * pixel.y() + at_infinity.col(2) + per_inverse_depth * inverse_depth;
  }
};

/// Where a source's photo is in the atlas.
struct alignas(16) SourcePhoto {
  Transfer to_atlas;
  Vec2f low, high;  ///< Its corners.
};

/// A source's estimates from the phase before.
struct alignas(16) SourceDepth {
  Transfer to_map;
  ImageView<const Estimate> estimates;  ///< Empty if it has none.
  float disparity_px;                   ///< For a unit of inverse depth, at the reference's level.

  /// How far the source's surface is behind the point, in pixels of disparity: negative if it hides
  /// the point. NaN if the source does not see that way.
  EPILOOM_HD float gap_px(const Vec2f& pixel, float inverse_depth) const {
    const Vec3f seen = to_map(pixel, inverse_depth);
    const float scale = 1 / seen.z();
    const float x = seen.x() * scale;
    const float y = seen.y() * scale;
    if (!(seen.z() > 0) || !estimates.covers(x, y)) return NAN;
    const auto column = static_cast<int>(x);
    const auto row = static_cast<int>(y);
    const Estimate theirs = load(estimates(column, row));
    return disparity_px * (inverse_depth * scale - theirs.plane.at(x - float(column) - 0.5F, y - float(row) - 0.5F));
  }
};

inline Pinhole<double> camera_at(int level, const Camera& camera) {
  const double scale = std::ldexp(1.0, -level);
  return camera.pinhole().scaled(scale, scale);
}

/// The photos of a view's sources, each at the level nearest to the scale of the view's.
class SourcePhotos {
 public:
  SourcePhotos(const Stream& stream, const Model& model, int view, int level, const std::vector<Pyramid>& pyramids);

  const Atlas& atlas() const { return atlas_; }
  ImageView<const SourcePhoto> view() const { return photos_.view(); }

 private:
  Image<std::uint16_t> luma_;
  Array<SourcePhoto> photos_;
  Atlas atlas_;
  std::shared_ptr<void> texture_;
};

/// `maps` has an entry for each of the view's sources, at `map_level`.
Array<SourceDepth> source_depths(const Stream& stream, const Model& model, int view, int level,
                                 const std::vector<Image<Estimate>>& maps, int map_level);

/// The disparity of a unit of inverse depth in the view's best sources.
double typical_disparity_px(const Model& model, int view, int level);

}  // namespace epiloom::patchmatch
