#pragma once

#include "terms.hpp"

// A depth frame as a pyramid of depths and normals, and the matches between two such.

namespace epiloom::icp {

/// The standard deviation of a depth, in metres (Nguyen, Izadi and Lovell, 3DIMPVT 2012).
struct DepthNoise {
  float least;
  float growth;

  EPILOOM_HD float at(float depth) const { return least + growth * square(max(depth - 0.4F, 0.F)); }
};

/// All levels' pixels lie in one array.
struct PyramidLevel {
  int first_pixel;
  int width;
  int height;
  Pinhole<float> camera;
  Vec2f inverse_focal;

  EPILOOM_HD int pixels() const { return width * height; }
  EPILOOM_HD int at(int x, int y) const { return first_pixel + y * width + x; }
  EPILOOM_HD Vec3f point(int x, int y, float depth) const {
    return {(float(x) + 0.5F - camera.cx_px) * inverse_focal.x() * depth,
            (float(y) + 0.5F - camera.cy_px) * inverse_focal.y() * depth, depth};
  }
};

struct Pyramid {
  static constexpr int kMaxLevels = 8;

  int level_count;
  PyramidLevel levels[kMaxLevels];  // NOLINT(*-avoid-c-arrays)

  int pixels() const {
    return levels[level_count - 1].first_pixel + levels[level_count - 1].pixels();
  }
};

struct alignas(16) Surfel {
  Vec3f normal;
  float depth;  ///< 0 if it has no normal.
};

/// In one access.
EPILOOM_HD Surfel load(const Surfel* surfel) {
  const Vector<4> four = *reinterpret_cast<const Vector<4>*>(surfel);
  return {{four[0], four[1], four[2]}, four[3]};
}

/// A 5x5 bilateral filter, in metres. Pixels count in pairs across the centre, so that a slope
/// stays where it is beside an edge or a hole.
struct FilterDepth {
  ImageView<const std::uint16_t> raw;
  float* depths;
  float metres_per_unit;
  float max_depth;
  DepthNoise noise;

  EPILOOM_HD void operator()(int x, int y) const {
    constexpr float kReachInDeviations = 8;
    const float own = raw(x, y);
    const float depth = own * metres_per_unit;
    float weights = 1;
    float offsets = 0;
    if (x >= 2 && y >= 2 && x < raw.width - 2 && y < raw.height - 2) {
      const float inverse_reach = metres_per_unit / (kReachInDeviations * noise.at(depth));
      const std::uint16_t* centre = &raw(x, y);
      EPILOOM_FOR(tap, 12) {
        const int step = (tap / 5 - 2) * raw.width + tap % 5 - 2;
        const float one = float(centre[step]) - own;
        const float other = float(centre[-step]) - own;
        const float weight =
            square(max(1 - square(max(fabsf(one), fabsf(other)) * inverse_reach), 0.F));
        weights += 2 * weight;
        offsets += weight * (one + other);
      }
    }
    const bool is_usable = own > 0 && depth <= max_depth;
    depths[y * raw.width + x] = is_usable ? depth + metres_per_unit * offsets / weights : 0;
  }
};

/// Whether depths of pixels that lie `pixels` apart are on one surface, seen at up to 80 degrees.
EPILOOM_HD bool are_connected(float near, float far, float pixels, const PyramidLevel& level,
                              const DepthNoise& noise) {
  return near > 0 && far - near < 6 * pixels * level.inverse_focal.x() * near + 3 * noise.at(near);
}

struct HalveDepth {
  PyramidLevel fine;
  PyramidLevel coarse;
  float* depths;
  DepthNoise noise;

  EPILOOM_HD void operator()(int x, int y) const {
    const float* upper = depths + fine.at(2 * x, 2 * y);
    const float* lower = upper + fine.width;
    const Eigen::Array4f four(upper[0], upper[1], lower[0], lower[1]);
    depths[coarse.at(x, y)] =
        are_connected(four.minCoeff(), four.maxCoeff(), 1, fine, noise) ? four.mean() : 0;
  }
};

/// For all levels at once: the grid has their rows one below the other.
struct FindSurfels {
  Pyramid pyramid;
  const float* depths;
  Surfel* surfels;
  DepthNoise noise;

  EPILOOM_HD void operator()(int x, int y) const {
    int index = 0;
    for (; y >= pyramid.levels[index].height; ++index) y -= pyramid.levels[index].height;
    const PyramidLevel& level = pyramid.levels[index];
    if (x >= level.width) return;
    Surfel& surfel = surfels[level.at(x, y)] = {Vec3f::Zero(), 0};
    if (x < 1 || y < 1 || x >= level.width - 1 || y >= level.height - 1) return;
    const float* centre = depths + level.at(x, y);
    const Eigen::Array4f around(centre[-1], centre[1], centre[-level.width], centre[level.width]);
    if (!are_connected(min(around.minCoeff(), *centre), max(around.maxCoeff(), *centre), 2, level,
                       noise))
      return;
    const Vec3f across = level.point(x + 1, y, around[1]) - level.point(x - 1, y, around[0]);
    const Vec3f down = level.point(x, y + 1, around[3]) - level.point(x, y - 1, around[2]);
    surfel = {down.cross(across).normalized(), *centre};
  }
};

/// Matches a pixel with the one that it projects to.
struct ProjectiveMatcher {
  static constexpr int kCudaThreads = 1;

  PyramidLevel level;
  const Surfel* source;
  const Surfel* target;
  DepthNoise noise;
  float min_cosine;

  EPILOOM_HD static Method method() { return Method::point_to_plane; }
  EPILOOM_HD int count() const { return level.pixels(); }

  EPILOOM_HD Match find(float max_distance, const Rigid3f& pose, int item) const {
    const Surfel own = load(source + level.first_pixel + item);
    Match match;
    if (own.depth == 0) return match;
    match.state = Match::State::unmatched;
    match.source = pose * level.point(item % level.width, item / level.width, own.depth);
    const Vec2f pixel = level.camera.project(match.source);
    const ImageView<const Surfel> image{target + level.first_pixel, level.width, level.height};
    if (match.source.z() <= 0 || !image.covers(pixel.x(), pixel.y())) return match;
    const Vec2<int> at = pixel.cast<int>();
    const Surfel other = load(&image(at.x(), at.y()));
    match.target = level.point(at.x(), at.y(), other.depth);
    match.normal = other.normal;
    match.source_normal = times(pose.rotation, own.normal);
    match.weight = square(noise.at(1) / noise.at(own.depth));
    if (other.depth > 0 && match.normal.dot(match.source_normal) >= min_cosine &&
        (match.target - match.source).squaredNorm() <= square(max_distance))
      match.state = Match::State::matched;
    return match;
  }
};

/// A phase's `detail` is its level.
struct FramePair {
  Pyramid pyramid;
  const Surfel* source;
  const Surfel* target;
  DepthNoise noise;
  float min_cosine;

  EPILOOM_HD ProjectiveMatcher matcher(int detail) const {
    return {pyramid.levels[detail], source, target, noise, min_cosine};
  }
};

}  // namespace epiloom::icp
