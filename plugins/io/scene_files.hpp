#pragma once

#include <functional>

#include "epiloom/files.hpp"
#include "epiloom/model.hpp"

// Scenes in the formats that have a matrix for each view and no tracks. Failures are `InputError`s.

namespace epiloom::io {

inline constexpr std::size_t kMaxViews = 1'000'000;

/// A view's files.
struct ViewFiles {
  fs::path photo;
  fs::path mask;  ///< May be empty. If it is the photo, the mask is its alpha, if it has that.
  /// The camera, given the photo's size. Empty where the model has the camera.
  std::function<Camera(Shape)> camera;
};

/// A model, and where its pixels are.
struct SceneFiles {
  Model model;
  std::vector<ViewFiles> views;
  fs::path origin;               ///< The file or folder that the model was read from.
  std::vector<fs::path> inputs;  ///< Every file that was read.
  std::vector<std::string> warnings;
};

/// `pair.txt` of an MVSNet or ACMH folder, if it has one.
std::optional<fs::path> find_pair_file(const fs::path& folder);
SceneFiles read_mvsnet(const fs::path& folder);

/// `path` if it is a file, or else the `transforms.json` or `transforms_train.json` in it.
std::optional<fs::path> find_transforms(const fs::path& path);
/// In the frame from before the file's `applied_transform`.
SceneFiles read_transforms(const fs::path& path);

/// What goes with a `transforms.json`, beside `images/NAME`.
struct TransformsLayout {
  std::string depth_extension;  ///< Follows `depths/NAME`.
  std::string cloud;
  bool has_masks = false;        ///< As `masks/NAME.png`.
  Vec3d origin = Vec3d::Zero();  ///< Of the file's frame, in the model's.
};

/// For cameras without distortion.
std::string encode_transforms(const Model& model, const TransformsLayout& layout);

/// A turn and a move; a uniform scale is left out. Refuses a matrix that mirrors or shears.
Rigid3d rigid_part(const Eigen::Affine3d& matrix);

}  // namespace epiloom::io
