#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "epiloom/camera.hpp"
#include "epiloom/image.hpp"
#include "epiloom/key.hpp"

namespace epiloom {

struct Keypoint {
  static constexpr std::uint64_t kNoPoint = std::numeric_limits<std::uint64_t>::max();

  Vec2d pixel;
  std::uint64_t point_id = kNoPoint;
};

/// Along z. It says where to search first, and is no limit.
struct DepthRange {
  double near = 0;
  double far = 0;
};

struct View {
  std::uint32_t id = 0;
  std::string name;  ///< A relative path that stays inside its folder.
  int camera = 0;    ///< Index into `Model::cameras`.
  Rigid3d camera_from_world;
  std::vector<Keypoint> keypoints;

  std::vector<int> sources;      ///< Views to match it against, best first.
  std::vector<int> overlapping;  ///< Views that see the same surfaces at any angle, best first.
  DepthRange depth_range;
  /// Where the input says how many sources to choose for it. With 0 it gets no depth map.
  std::optional<int> source_count;

  Vec3d centre() const { return camera_from_world.inverse().translation; }
};

struct Sighting {
  int view;
  std::uint32_t keypoint;
};

struct SparsePoint {
  std::uint64_t id = 0;
  Vec3d position;
  Color color{};
  double error_px = 0;
  std::vector<Sighting> track;
};

struct SensorId {
  enum class Type : std::int32_t { camera, imu };

  Type type = Type::camera;
  std::uint32_t id = 0;

  auto operator<=>(const SensorId&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Rig {
  struct Sensor {
    SensorId id;
    std::optional<Rigid3d> sensor_from_rig;
  };

  std::uint32_t id = 0;
  std::vector<Sensor> sensors;  ///< The first defines the rig's frame.
};

/// What a rig's sensors recorded at one moment.
struct Frame {
  struct Recording {
    SensorId sensor;
    std::uint64_t id = 0;  ///< For a camera, the view's id.
  };

  std::uint32_t id = 0;
  std::uint32_t rig_id = 0;
  Rigid3d rig_from_world;
  std::vector<Recording> recordings;
};

/// Along the world's axes.
struct Box {
  Vec3d lowest;
  Vec3d highest;
};

/// A sparse reconstruction. A view's position in `views` is its COLMAP image index.
struct Model {
  std::vector<Camera> cameras;
  std::vector<View> views;
  std::vector<SparsePoint> points;
  std::vector<Rig> rigs;      ///< May be empty, with `frames`.
  std::vector<Frame> frames;  ///< They agree with the views' poses.

  int view_count() const { return static_cast<int>(views.size()); }
  const Camera& camera_of(int view) const { return cameras[views[view].camera]; }
  Rigid3d relative_pose(int to_view, int from_view) const {
    return views[to_view].camera_from_world * views[from_view].camera_from_world.inverse();
  }
  /// Covers a view's camera, pose and depth range.
  Key key_of(int view) const;
  /// Keeps these views, in this order, and updates all that refers to views.
  void keep_views(const std::vector<int>& kept);
};

}  // namespace epiloom
