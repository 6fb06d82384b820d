#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "epiloom/error.hpp"
#include "epiloom/model.hpp"
#include "epiloom/work.hpp"

// What flows between stages. A collection says at planning time what it will hold; the pixels come
// later, one work item at a time. A plugin adds a port type by defining a struct with `kPortType`.

namespace epiloom {

/// As stored in its file: an orientation tag does not turn it.
using Photo = Image<Color>;

/// 0 where a photo is to be ignored, and else 255.
using ViewMask = Image<std::uint8_t>;

struct Scene {
  static constexpr std::string_view kPortType = "scene";

  std::shared_ptr<const Model> model;
  /// For each view. A photo's key covers `Model::key_of` its view, so work that needs the photo is
  /// redone when the pose changes.
  std::vector<Pending<Photo>> photos;
  /// For each view, a file that shows the photo as it is, or an empty path.
  std::vector<fs::path> files;
  /// For each view, of its photo's size, or false for one without; or empty.
  std::vector<Pending<ViewMask>> masks;
  std::optional<Box> bounds;  ///< Surfaces outside it are left out.

  Pending<ViewMask> mask_of(int view) const {
    return masks.empty() ? Pending<ViewMask>() : masks[view];
  }
};

/// Every number is finite. The map covers its view, and may have another size than the photo.
struct DepthMap {
  Image<float> depth;    ///< Along z, not along the ray; 0 where unknown.
  Image<float> normals;  ///< Three planes: unit, in the camera frame, facing it; 0 where unknown.
  Image<std::uint8_t> confidence;  ///< 0 where unknown, else up to 255. May be empty.

  auto parts() { return std::tie(depth, normals, confidence); }
  static constexpr std::size_t kBytesPerPixel = 17;
};

/// What a view's sources did for its depth map. Each image has a plane for each of `View::sources`.
struct SourceUse {
  Image<std::uint8_t> selection;   ///< The probability that the source sees the pixel; 255 is 1.
  Image<std::uint8_t> consistent;  ///< 1 where the pixel was kept and the source confirms it.

  auto parts() { return std::tie(selection, consistent); }
};

struct DepthMaps {
  static constexpr std::string_view kPortType = "depth_maps";

  std::vector<Pending<DepthMap>> maps;         ///< For each view; false for a view that has none.
  std::vector<Pending<SourceUse>> source_use;  ///< In step with `maps`, or empty.
  bool geometric =
      true;  ///< The maps were made to agree with each other, not only with the photos.

  void require_one_per_view(const Model& model) const {
    if (maps.size() != model.views.size()) {
      throw InputError("the depth maps belong to another scene");
    }
  }
};

struct CloudPoint {
  Vec3f position;  ///< From its chunk's origin, along the world's axes.
  Vec3f normal;    ///< Unit.
  Color color;
};

struct CloudChunk {
  Array<CloudPoint> points;
  /// For each point in turn: the number of views that saw it, then their indices.
  Array<std::uint32_t> visibility;

  auto parts() { return std::tie(points, visibility); }
};

struct Cloud {
  static constexpr std::string_view kPortType = "cloud";

  struct Part {
    Vec3d origin;
    Pending<CloudChunk> chunk;
    std::size_t expected_points = 0;
    std::string frame;  ///< Parts of different frames of a sequence are separate clouds.
  };
  std::vector<Part> parts;
  bool may_be_empty = false;  ///< Otherwise, having no points means that the reconstruction failed.
};

}  // namespace epiloom
