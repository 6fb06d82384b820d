#pragma once

#include "io/colmap_model.hpp"
#include "stages.hpp"

// COLMAP workspaces on disk, for the tests that run the program.

namespace epiloom::test {

void write_model(const fs::path& folder, const Model& model,
                 io::ModelFormat format = io::ModelFormat::binary);
/// Writes `images/`, and the model into `model_folder`.
void write_workspace(const fs::path& workspace, const SceneData& scene,
                     const fs::path& model_folder = "sparse");
/// As `write_workspace`, with the scene's truth as its depth and normal maps.
void write_dense_workspace(const fs::path& workspace, const SceneData& scene);

/// `kind` is `depth` or `normal`.
fs::path map_file(const fs::path& workspace, const std::string& kind, const std::string& view);

struct PlyPoint {
  Vec3d position;
  Vec3f normal;
  Color color;
  std::vector<std::uint32_t> views;
};

struct PlyCloud {
  bool has_doubles = false;
  std::vector<PlyPoint> points;
};

/// Reads a file and its `.vis`, and throws unless both have exactly the layout of COLMAP's.
PlyCloud read_ply(const fs::path& path);

/// The fraction of the points within `distance` of the plane of plane.hpp, moved by `offset`.
double fraction_on_plane(const PlyCloud& cloud, double distance,
                         const Vec3d& offset = Vec3d::Zero());

}  // namespace epiloom::test
