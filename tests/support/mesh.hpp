#pragma once

#include "epiloom/mesh.hpp"
#include "stages.hpp"

namespace epiloom::test {

struct MeshData {
  std::vector<MeshVertex> vertices;
  std::vector<MeshTriangle> triangles;

  double area() const;
  /// Of what it encloses; negative if it faces inwards.
  double volume() const;
  /// The directed edges that are not matched by as many the other way: holes, cracks and flips.
  int open_edges() const;
  /// The directed edges that several triangles have.
  int repeated_edges() const;
  /// For each vertex, sorted. NaN counts as infinite.
  std::vector<double> measure(const std::function<double(const MeshVertex&)>& value) const;
  /// Covers each byte.
  std::string hash() const;
};

/// Adds `extract_surface` to the runner, and runs it.
MeshData extract(StageRunner& runner, const Ports& volume, const Json& options = Json::object());

/// Throws unless the file has exactly the layout that `write_mesh` documents.
MeshData read_mesh(const fs::path& ply);

}  // namespace epiloom::test
