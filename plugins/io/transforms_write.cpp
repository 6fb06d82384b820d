#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "epiloom/options.hpp"
#include "scene_files.hpp"

namespace epiloom::io {
namespace {

Json rows_of_matrix(const Eigen::MatrixX4d& matrix) {
  Json rows = Json::array();
  for (const auto& row : matrix.rowwise()) rows.push_back({row[0], row[1], row[2], row[3]});
  return rows;
}

}  // namespace

std::string encode_transforms(const Model& model, const TransformsLayout& layout) {
  Json file{{"camera_model", "OPENCV"}, {"ply_file_path", layout.cloud}};
  if (!layout.origin.isZero(0)) {
    const Eigen::Affine3d file_from_world(Eigen::Translation3d(-layout.origin));
    file["applied_transform"] = rows_of_matrix(file_from_world.affine());
  }
  Json& frames = file["frames"];
  for (const View& view : model.views) {
    const Camera& camera = model.cameras[view.camera];
    const Pinhole<double> pinhole = camera.pinhole();
    Eigen::Affine3d pose(view.camera_from_world.rotation.conjugate());
    pose.translation() = view.centre() - layout.origin;
    pose.scale(Vec3d(1, -1, -1));
    Json frame{{"file_path", "images/" + view.name},
               {"depth_file_path", "depths/" + view.name + layout.depth_extension},
               {"w", camera.width},
               {"h", camera.height},
               {"fl_x", pinhole.fx_px},
               {"fl_y", pinhole.fy_px},
               {"cx", pinhole.cx_px},
               {"cy", pinhole.cy_px},
               {"transform_matrix", rows_of_matrix(pose.matrix())}};
    if (layout.has_masks) frame["mask_path"] = "masks/" + view.name + ".png";
    frames.push_back(std::move(frame));
  }
  try {
    return file.dump(1, '\t') + '\n';
  } catch (const Json::type_error&) {
    throw InputError("an image's name is not UTF-8, so transforms.json cannot hold it; rename it");
  }
}

}  // namespace epiloom::io
