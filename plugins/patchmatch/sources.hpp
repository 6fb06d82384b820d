#pragma once

#include "atlas.hpp"
#include "estimate.hpp"

namespace epiloom::patchmatch {

/// From a reference pixel and its inverse depth to homogeneous coordinates in another image.
struct Transfer {
  Mat3f at_infinity;
  Vec3f per_inverse_depth;

  EPILOOM_HD Vec3f operator()(const Vec2f& pixel, float inverse_depth) const {
    return at_infinity.col(0) * pixel.x() + at_infinity.col(1) * pixel.y() + at_infinity.col(2) +
           per_inverse_depth * inverse_depth;
  }
};

/// Where a source's photo is in the atlas.
struct alignas(16) SourcePhoto {
  Transfer to_atlas;
  Vec2f low, high;  ///< Its corners.
};

/// What a source's own estimate says of a point. NaN if the source does not see that way.
struct Gap {
  float relative = NAN;  ///< How far its surface is behind the point, as a fraction of its depth.
  float px = NAN;        ///< The same as a disparity. Negative if the surface hides the point.
  float reprojection_error_px = INFINITY;  ///< From the pixel to that surface and back.
};

/// A source's estimates from the pass before.
struct alignas(16) SourceDepth {
  Transfer to_map;
  ImageView<const Estimate> estimates;  ///< Empty if it has none.
  Vec3f epipole;                        ///< Its centre in the reference's image; homogeneous.
  float disparity_px;                   ///< For a unit of inverse depth, at the reference's level.

  EPILOOM_HD Gap gap(const Vec2f& pixel, float inverse_depth) const {
    const Vec3f seen = to_map(pixel, inverse_depth);
    const float scale = 1 / seen.z();
    const float x = seen.x() * scale;
    const float y = seen.y() * scale;
    if (!(seen.z() > 0) || !estimates.covers(x, y)) return {};
    const auto column = static_cast<int>(x);
    const auto row = static_cast<int>(y);
    const Estimate theirs = load(estimates(column, row));
    const float surface = theirs.basis == Basis::nothing
                              ? 0
                              : theirs.plane.at(x - float(column) - 0.5F, y - float(row) - 0.5F);
    const float difference = inverse_depth * scale - surface;
    return {difference * seen.z() / inverse_depth, difference * disparity_px,
            fabsf(difference) * seen.z() * baseline_px(pixel).norm()};
  }
  /// From `pixel` to the epipole, scaled so that times an inverse depth it is that point's
  /// parallax.
  EPILOOM_HD Vec2f baseline_px(const Vec2f& pixel) const {
    return {epipole.x() - pixel.x() * epipole.z(), epipole.y() - pixel.y() * epipole.z()};
  }
  /// The source's distance from the plane over the reference's. Negative if it is behind it.
  EPILOOM_HD float distance_ratio(const Vec2f& pixel, const Plane& plane) const {
    const Vec2f baseline = baseline_px(pixel);
    return 1 - plane.inverse_depth * epipole.z() - plane.per_x * baseline.x() -
           plane.per_y * baseline.y();
  }
  /// From the reference's centre to the source's.
  EPILOOM_HD Vec3f centre(const Pinhole<float>& camera) const {
    return {(epipole.x() - camera.cx_px * epipole.z()) / camera.fx_px,
            (epipole.y() - camera.cy_px * epipole.z()) / camera.fy_px, epipole.z()};
  }
  /// Of the angle at the point between the rays to the two cameras.
  EPILOOM_HD float triangulation_cosine(const Pinhole<float>& camera, const Vec2f& pixel,
                                        float inverse_depth) const {
    const Vec3f ray = camera.ray(pixel);
    return ray.normalized().dot((ray - inverse_depth * centre(camera)).normalized());
  }
};

/// The estimates of every view after one pass.
struct Round {
  std::vector<Pending<Surface>> surfaces;  ///< False for a view that has none.
  std::vector<int> levels;
};

/// One view at one pyramid level, among its sources.
struct Reference {
  std::shared_ptr<const Model> model;
  int index;
  int level;

  const View& view() const { return model->views[index]; }
  int source_count() const { return static_cast<int>(view().sources.size()); }
  Shape shape() const { return shape_at(level, model->camera_of(index)); }
  Pinhole<double> camera() const { return camera_at(level, model->camera_of(index)); }
  /// The disparity of a unit of inverse depth in its best sources.
  float typical_disparity_px() const;

  /// An item that may get these results of the view and its sources.
  template <class... Results>
  Work work(std::string phase, std::size_t bytes_per_pixel, const Results&... results) const {
    Work work{
        .phase = std::move(phase), .name = view().name, .bytes = shape().count() * bytes_per_pixel};
    const auto need = [&](int member) {
      work.key.add(model->key_of(member));
      ((results[member] ? work.needs.push_back(results[member]) : void()), ...);
    };
    need(index);
    std::ranges::for_each(view().sources, need);
    return work;
  }
};

/// The photos of a view's sources, each at the level nearest to the scale of the view's.
class SourcePhotos {
 public:
  SourcePhotos(Task& task, const Reference& reference,
               const std::vector<Pending<Pyramid>>& pyramids);

  const Atlas& atlas() const { return atlas_; }
  ImageView<const SourcePhoto> view() const { return photos_.view(); }

 private:
  Image<std::uint16_t> luma_;
  Array<SourcePhoto> photos_;
  Atlas atlas_;
  std::shared_ptr<void> texture_;
};

/// The estimates of a view's sources.
class SourceDepths {
 public:
  SourceDepths(Task& task, const Reference& reference, const Round& round);

  ImageView<const SourceDepth> view() const { return depths_.view(); }

 private:
  std::vector<Image<Estimate>> maps_;
  Array<SourceDepth> depths_;
};

}  // namespace epiloom::patchmatch
