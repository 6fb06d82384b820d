#pragma once

#include "../engine/preview_planner.hpp"
#include "epiloom/bundle_problem.hpp"
#include "epiloom/collections.hpp"
#include "epiloom/mesh.hpp"
#include "epiloom/options.hpp"
#include "epiloom/registration.hpp"

// Small samples of results, in the layouts that `pages/` reads. A buffer is sampled where it is:
// `stream` must be a CUDA stream for one on the GPU.

namespace epiloom::pages {

struct Sample {
  Json facts = Json::object();
  Bytes data;

  template <class T>
  void append(const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
    data.insert(data.end(), first, first + values.size() * sizeof(T));
  }
};

/// Of a cloud or a mesh.
struct Dot {
  Vec3f position;  ///< From the sample's `origin`.
  Color color;
};

struct Frustum {
  Rigid3d world_from_camera;
  Vec2d half_size;  ///< Of its image at a distance of 1.

  static Frustum of(const Camera& camera, const Rigid3d& camera_from_world);
};

inline Json coordinates(const Vec3d& point) { return {point.x(), point.y(), point.z()}; }

// Pictures have a `width` and a `height`.

/// From 1, 3 or 4 bytes a pixel to red, green and blue.
Sample sample_photo(const Stream& stream, const Buffer& photo, std::size_t pixels);
/// Floats.
Sample sample_map(const Stream& stream, const Image<float>& map, std::size_t pixels);
Sample sample_depth_frame(const Stream& stream, const Image<std::uint16_t>& depth,
                          double units_per_metre, std::size_t pixels);
/// Three signed bytes a pixel.
Sample sample_normals(const Stream& stream, const Image<float>& normals, std::size_t pixels);

// These have an `origin`, and the `total` that they stand for. Points are `Dot`s, and have
// `colored`.

Sample sample_points(const Stream& stream, const CloudChunk& chunk, const Vec3d& origin,
                     std::size_t count);
Sample sample_points(const Stream& stream, const PointData& data, const Vec3d& origin,
                     std::size_t count);
/// `model` gives the colours, and may be null.
Sample sample_points(std::span<const Vec3d> points, const Model* model, std::size_t count);
/// Nine floats each: the centre, the quaternion as x, y, z, w, and the half size.
Sample sample_cameras(const std::vector<Frustum>& cameras, std::size_t total);
/// `vertices` `Dot`s, at most `most` and 65,535, then three 16-bit indices for each triangle. The
/// mesh is in host memory.
Sample coarse_mesh(const TriangleMesh& mesh, std::size_t most);

}  // namespace epiloom::pages
