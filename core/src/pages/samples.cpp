#include "samples.hpp"

#include "epiloom/launch.hpp"
#include "gather.hpp"
#include "page.hpp"

namespace epiloom::pages {
namespace {

/// To host memory. The buffer is taken to have this width and height.
Buffer gathered(const Stream& stream, const Buffer& buffer, std::size_t width, int height,
                Shape shape, bool jitters) {
  if (shape.count() == 0) return {.shape = shape};
  if (buffer.memory == Memory::host && shape == buffer.shape) return buffer;
  Buffer small = stream.allocate(shape, buffer.element_bytes, buffer.memory);
  const Gather gather{buffer.data.get(),
                      width,
                      small.data.get(),
                      std::uint64_t(shape.width),
                      (width << Gather::kFractionBits) / shape.width,
                      (std::uint64_t(height) << Gather::kFractionBits) / shape.height,
                      buffer.element_bytes,
                      jitters};
  const Shape grid{shape.width, shape.height * shape.planes};
  if (buffer.memory == Memory::host) {  // Too little work to wake other threads for.
    for (int y = 0; y < grid.height; ++y) detail::run_row(gather, grid.width, y);
    return small;
  }
  launch(stream, grid, gather);
  Buffer on_host = stream.allocate(shape, buffer.element_bytes, Memory::host);
  stream.copy(small, on_host);  // `read` would first pin memory, which takes longer.
  stream.synchronize();
  return on_host;
}

Buffer shrunk(const Stream& stream, const Buffer& image, std::size_t pixels) {
  const auto [width, height, planes] = image.shape;
  if (image.size_bytes() == 0) return {.shape = {0, 0}};
  const double scale = std::min(1.0, std::sqrt(double(pixels) / width / height));
  const Shape shape{max(1, int(width * scale)), max(1, int(height * scale)), planes};
  return gathered(stream, image, width, height, shape, false);
}

Buffer thinned(const Stream& stream, const Buffer& list, std::size_t count) {
  const std::size_t total = list.shape.count();
  return gathered(stream, list, total, 1, {int(std::min(count, total))}, true);
}

template <class T>
std::span<const T> elements(const Buffer& buffer) {
  return {reinterpret_cast<const T*>(buffer.data.get()), buffer.shape.count()};
}

/// `value` gives each of the `channels` of a pixel of the first plane.
template <class Value>
Sample picture(const Buffer& small, int channels, const Value& value) {
  std::vector<decltype(value(0, 0))> values(std::size_t(small.shape.width) * small.shape.height *
                                            channels);
  for (std::size_t pixel = 0, next = 0; next < values.size(); ++pixel) {
    for (int channel = 0; channel < channels; ++channel) values[next++] = value(pixel, channel);
  }
  Sample sample{{{"width", small.shape.width}, {"height", small.shape.height}}};
  sample.append(values);
  return sample;
}

template <class DotAt>
Sample dots(const Vec3d& origin, std::size_t count, std::size_t total, bool colored,
            const DotAt& dot_at) {
  std::vector<Dot> finite;
  finite.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (const Dot dot = dot_at(i); dot.position.allFinite()) finite.push_back(dot);
  }
  Sample sample{{{"origin", coordinates(origin)}, {"total", total}, {"colored", colored}}};
  sample.append(finite);
  return sample;
}

}  // namespace

Frustum Frustum::of(const Camera& camera, const Rigid3d& camera_from_world) {
  const Vec2d half_size = Vec2d(camera.width, camera.height) / (2 * camera.parameters[0]);
  const bool is_usable = half_size.minCoeff() > 0 && half_size.maxCoeff() < 3;
  return {camera_from_world.inverse(), is_usable ? half_size : Vec2d(0.5, 0.375)};
}

Sample sample_photo(const Stream& stream, const Buffer& photo, std::size_t pixels) {
  const Buffer small = shrunk(stream, photo, pixels);
  const std::size_t step = small.element_bytes < 3 ? 0 : 1;
  return picture(small, 3, [&, bytes = small.data.get()](std::size_t pixel, int channel) {
    return bytes[pixel * small.element_bytes + channel * step];
  });
}

Sample sample_map(const Stream& stream, const Image<float>& map, std::size_t pixels) {
  const Buffer small = shrunk(stream, map.buffer(), pixels);
  return picture(small, 1, [values = elements<float>(small)](std::size_t pixel, int) {
    return values[pixel];
  });
}

Sample sample_depth_frame(const Stream& stream, const Image<std::uint16_t>& depth,
                          double units_per_metre, std::size_t pixels) {
  const Buffer small = shrunk(stream, depth.buffer(), pixels);
  return picture(small, 1, [&, values = elements<std::uint16_t>(small)](std::size_t pixel, int) {
    return float(values[pixel] / units_per_metre);
  });
}

Sample sample_normals(const Stream& stream, const Image<float>& normals, std::size_t pixels) {
  if (normals.shape().planes != 3) return {};
  const Buffer small = shrunk(stream, normals.buffer(), pixels);
  return picture(small, 3, [values = elements<float>(small)](std::size_t pixel, int axis) {
    const float value = values[axis * (values.size() / 3) + pixel];
    return std::int8_t(std::abs(value) < 1.005F ? 127 * value : 0);
  });
}

Sample sample_points(const Stream& stream, const CloudChunk& chunk, const Vec3d& origin,
                     std::size_t count) {
  const Buffer few = thinned(stream, chunk.points.buffer(), count);
  const auto points = elements<CloudPoint>(few);
  return dots(origin, points.size(), chunk.points.shape().count(), true, [&](std::size_t i) {
    return Dot{points[i].position, points[i].color};
  });
}

Sample sample_points(const Stream& stream, const PointData& data, const Vec3d& origin,
                     std::size_t count) {
  const bool colored = data.colors.shape() == data.points.shape();
  const Buffer points = thinned(stream, data.points.buffer(), count);
  const Buffer colors = colored ? thinned(stream, data.colors.buffer(), count) : Buffer();
  return dots(
      origin, points.shape.count(), data.points.shape().count(), colored, [&](std::size_t i) {
        return Dot{elements<Vec3f>(points)[i], colored ? elements<Color>(colors)[i] : Color{}};
      });
}

Sample sample_points(std::span<const Vec3d> points, const Model* model, std::size_t count) {
  constexpr std::size_t kVoters = 15;
  if (points.empty()) return {};
  Vec3d origin;  // A median, as a bundle may have points that are very far away.
  std::vector<std::size_t> voters = spread(points.size(), kVoters);
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::sort(voters, {}, [&](std::size_t i) { return points[i][axis]; });
    origin[axis] = points[voters[voters.size() / 2]][axis];
  }
  const bool colored = model != nullptr && model->points.size() == points.size();
  const std::vector<std::size_t> chosen = spread(points.size(), count);
  return dots(origin, chosen.size(), points.size(), colored, [&](std::size_t i) {
    return Dot{(points[chosen[i]] - origin).cast<float>(),
               colored ? model->points[chosen[i]].color : Color{}};
  });
}

Sample sample_cameras(const std::vector<Frustum>& cameras, std::size_t total) {
  if (cameras.empty()) return {};
  const Vec3d origin = cameras.front().world_from_camera.translation;
  std::vector<float> values;
  for (const auto& [pose, half_size] : cameras) {
    const Vec3d centre = pose.translation - origin;
    values.insert(values.end(), centre.begin(), centre.end());
    values.insert(values.end(), pose.rotation.coeffs().begin(), pose.rotation.coeffs().end());
    values.insert(values.end(), half_size.begin(), half_size.end());
  }
  Sample sample{{{"origin", coordinates(origin)}, {"total", total}}};
  sample.append(values);
  return sample;
}

}  // namespace epiloom::pages
