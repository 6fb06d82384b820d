#pragma once

#include "epiloom/collections.hpp"

namespace epiloom::fusion {

/// A view as a reference view's kernels see it.
struct FusedView {
  std::uint32_t index;
  Pinhole<float> camera;  ///< At the size of its map.
  Rigid3f from_reference;
  ImageView<const float> depth;
  ImageView<const float> normals;
  ImageView<const std::uint8_t> confirmed;  ///< Unset in the first phase, like `photo`.
  ImageView<const Color> photo;

  EPILOOM_HD Vec3f point(int x, int y) const {
    return depth(x, y) * camera.ray_through_centre(x, y);
  }
  EPILOOM_HD Vec3f color(int x, int y) const {
    const auto scale = [](int at, int from, int to) {
      return static_cast<int>((float(at) + 0.5F) * float(to) / float(from));
    };
    return photo.clamped(scale(x, depth.width, photo.width), scale(y, depth.height, photo.height))
        .rgb();
  }
  /// Of the pixels on one surface point, the lowest rank makes the point: the one that sees it
  /// largest, in steps of √2, and then the one in the first view.
  EPILOOM_HD std::int64_t rank(int x, int y) const {
    return std::int64_t{ilogbf(square(depth(x, y) / camera.fx_px))} * (std::int64_t{1} << 32U) +
           index;
  }
};

struct Match {
  int x, y;
  Vec3f point;  ///< In the reference camera's frame, like `normal`.
  Vec3f normal;
};

/// Why a pixel makes no point.
enum class Rejection : std::uint8_t { too_few_views, depth, reprojection, normal, no_depth, none };

struct IgnoreRejection {
  EPILOOM_HD void operator()(Rejection /*test*/) const {}
};

/// A reference view and the views that may confirm its pixels.
struct Neighbourhood {
  FusedView reference;
  ImageView<const FusedView> others;
  float max_reprojection_error_px;
  float max_relative_depth_error;
  float min_normal_cosine;

  /// Calls `visit(view, match)` for each other view that agrees with the pixel, while it returns
  /// true, and `reject` for each that has depth there and disagrees.
  template <class Visit, class Reject = IgnoreRejection>
  EPILOOM_HD void for_each_match(int x, int y, Visit visit, Reject reject = {}) const {
    const Vec3f point = reference.point(x, y);
    const Vec3f normal = load_vector(reference.normals, x, y);
    const Vec2f centre(float(x) + 0.5F, float(y) + 0.5F);
    for (int i = 0; i < others.width; ++i) {
      const FusedView& other = others[i];
      const Vec3f seen = other.from_reference * point;
      const Vec2f pixel = other.camera.project(seen);
      if (!(seen.z() > 0) || !other.depth.covers(pixel.x(), pixel.y())) continue;
      const auto column = static_cast<int>(pixel.x());
      const auto row = static_cast<int>(pixel.y());
      if (!(fabsf(other.depth(column, row) - seen.z()) <= max_relative_depth_error * seen.z())) {
        if (other.depth(column, row) > 0) reject(Rejection::depth);
        continue;
      }
      const Match match{column, row, other.from_reference.apply_inverse(other.point(column, row)),
                        other.from_reference.rotate_back(load_vector(other.normals, column, row))};
      const float error_px2 = (reference.camera.project(match.point) - centre).squaredNorm();
      const bool is_near = error_px2 <= square(max_reprojection_error_px);
      if (!(is_near && match.normal.dot(normal) >= min_normal_cosine)) {
        reject(is_near ? Rejection::normal : Rejection::reprojection);
        continue;
      }
      if (!visit(other, match)) return;
    }
  }
};

/// Marks the pixels that enough views agree on.
struct Confirm {
  Neighbourhood views;
  int min_views;
  ImageView<std::uint8_t> confirmed;

  EPILOOM_HD void operator()(int x, int y) const {
    const float depth = views.reference.depth(x, y);
    const float normal_length = load_vector(views.reference.normals, x, y).norm();
    int count = depth > 0 && depth < INFINITY && fabsf(normal_length - 1) < 0.5F ? 1 : 0;
    if (count > 0) {
      views.for_each_match(x, y,
                           [&](const FusedView&, const Match&) { return ++count < min_views; });
    }
    confirmed(x, y) = count >= min_views ? 1 : 0;
  }
};

/// Gives each pixel that is not confirmed the test that most views failed.
struct Explain {
  Neighbourhood views;
  ImageView<Rejection> rejections;

  EPILOOM_HD void operator()(int x, int y) const {
    Rejection& worst = rejections(x, y);
    worst = views.reference.confirmed(x, y) != 0 ? Rejection::none
            : views.reference.depth(x, y) > 0    ? Rejection::too_few_views
                                                 : Rejection::no_depth;
    if (worst != Rejection::too_few_views) return;
    int counts[int(Rejection::none)]{};  // NOLINT(modernize-avoid-c-arrays)
    views.for_each_match(
        x, y, [](const FusedView&, const Match&) { return true; },
        [&](Rejection test) {
          if (++counts[int(test)] > counts[int(worst)]) worst = test;
        });
  }
};

/// A count of points in the high half and of visibility words in the low: one scan places both.
struct Claim {
  EPILOOM_HD static std::uint64_t for_point(std::uint32_t views) {
    return (std::uint64_t{1} << 32U) + 1 + views;
  }
  EPILOOM_HD static std::uint32_t points(std::uint64_t claim) { return claim >> 32U; }
  EPILOOM_HD static std::uint32_t words(std::uint64_t claim) {
    return static_cast<std::uint32_t>(claim);
  }
};

/// Claims room for each confirmed pixel that no confirmed pixel of a lower rank agrees with.
struct ClaimPoints {
  Neighbourhood views;
  ImageView<std::uint64_t> claims;

  EPILOOM_HD void operator()(int x, int y) const {
    bool makes_point = views.reference.confirmed(x, y) != 0;
    std::uint32_t count = 1;
    if (makes_point) {
      const std::int64_t rank = views.reference.rank(x, y);
      views.for_each_match(x, y, [&](const FusedView& other, const Match& match) {
        ++count;
        makes_point = other.confirmed(match.x, match.y) == 0 || other.rank(match.x, match.y) > rank;
        return makes_point;
      });
    }
    claims(x, y) = makes_point ? Claim::for_point(count) : 0;
  }
};

/// Writes each claimed point: the mean of the pixels that agree.
struct MakePoints {
  Neighbourhood views;
  ImageView<const std::uint64_t> offsets;  ///< The claims, scanned.
  std::uint64_t total;
  Mat3f world_from_reference;
  ImageView<CloudPoint> points;
  ImageView<std::uint32_t> visibility;

  EPILOOM_HD void operator()(int x, int y) const {
    const std::uint64_t offset = offsets(x, y);
    const bool is_last = x == offsets.width - 1 && y == offsets.height - 1;
    const std::uint64_t claim = (is_last ? total : offsets(x + 1, y)) - offset;
    if (claim == 0) return;

    const FusedView& reference = views.reference;
    std::uint32_t* const list = &visibility[Claim::words(offset)];
    const std::uint32_t claimed_views = Claim::words(claim) - 1;
    Vec3f position = reference.point(x, y);
    Vec3f normal = load_vector(reference.normals, x, y);
    Vec3f color = reference.color(x, y);
    std::uint32_t count = 0;
    list[0] = claimed_views;
    list[++count] = reference.index;
    // The bound and the padding hold the list to its claim, should this kernel round differently.
    views.for_each_match(x, y, [&](const FusedView& other, const Match& match) {
      if (count == claimed_views) return false;
      list[++count] = other.index;
      position += match.point;
      normal += match.normal;
      color += other.color(match.x, match.y);
      return true;
    });
    for (std::uint32_t i = count; i < claimed_views; ++i) list[i + 1] = reference.index;
    points[Claim::points(offset)] = {times(world_from_reference, position) / float(count),
                                     times(world_from_reference, normal).normalized(),
                                     Color::from(color / float(count))};
  }
};

}  // namespace epiloom::fusion
