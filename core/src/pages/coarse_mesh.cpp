#include "page.hpp"
#include "samples.hpp"

// Vertex clustering (Rossignac and Borrel, 1993): the vertices in each cell of a grid become one.
// It takes one pass over the vertices and one over the triangles, which is less than writing them.

namespace epiloom::pages {
namespace {

constexpr std::size_t kMostClusters = 65'535;
constexpr std::uint16_t kNoCluster = 65'535;

struct Clusters {
  struct Sum {
    Vec3d position = Vec3d::Zero();
    Vec3f color = Vec3f::Zero();
    int count = 0;
  };
  std::vector<Sum> sums;
  std::vector<std::uint16_t> of_vertex;
};

bool indexes_within(const MeshTriangle& triangle, std::size_t vertices) {
  return std::ranges::max(triangle) < vertices;
}

double estimated_area(const TriangleMesh& mesh) {
  const auto vertices = mesh.vertices.values();
  const auto triangles = mesh.triangles.values();
  const std::vector<std::size_t> chosen = spread(triangles.size(), 1000);
  double sum = 0;
  for (const std::size_t i : chosen) {
    if (!indexes_within(triangles[i], vertices.size())) continue;
    const auto corner = [&](int k) { return vertices[triangles[i][k]].position; };
    const double area = (corner(1) - corner(0)).cross(corner(2) - corner(0)).norm() / 2;
    if (std::isfinite(area)) sum += area;
  }
  return sum * double(triangles.size()) / double(chosen.size());
}

/// None if there would be more than `most`. With a `cell` of 0 each vertex stays alone.
std::optional<Clusters> clustered(std::span<const MeshVertex> vertices, const Vec3d& origin,
                                  double cell, std::size_t most) {
  constexpr unsigned kSlotBits = 18;
  constexpr double kFarthestCell = 1 << 20U;
  std::vector<std::uint16_t> slots(1U << kSlotBits, kNoCluster);
  std::vector<std::uint64_t> keys;
  Clusters clusters{.of_vertex = std::vector(vertices.size(), kNoCluster)};
  clusters.sums.reserve(most);
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    const Vec3d position = vertices[i].position - origin;
    if (!position.allFinite()) continue;
    std::uint64_t key = i;
    if (cell > 0) {
      key = 0;
      for (const double along : Vec3d(position * (1 / cell))) {
        key = key << 21U | std::int64_t(clamp(along + kFarthestCell, 0.0, 2 * kFarthestCell - 1));
      }
    }
    std::size_t slot = key * 0x9E3779B97F4A7C15U >> (64 - kSlotBits);
    while (slots[slot] != kNoCluster && keys[slots[slot]] != key) slot = (slot + 1) % slots.size();
    if (slots[slot] == kNoCluster) {
      if (keys.size() == most) return std::nullopt;
      slots[slot] = std::uint16_t(keys.size());
      keys.push_back(key);
      clusters.sums.emplace_back();
    }
    Clusters::Sum& sum = clusters.sums[clusters.of_vertex[i] = slots[slot]];
    sum.position += position;
    sum.color += vertices[i].color.rgb();
    ++sum.count;
  }
  return clusters;
}

}  // namespace

Sample coarse_mesh(const TriangleMesh& mesh, std::size_t most) {
  constexpr double kCellsPerArea = 1.9;  // 1.5 for a plane at any slant; the rest for ragged edges.
  constexpr int kAttempts = 12;
  const auto vertices = mesh.vertices.values();
  if (vertices.empty() || mesh.triangles.empty()) return {};
  most = std::min(most, kMostClusters);
  const Vec3d origin = vertices[vertices.size() / 2].position;
  double cell =
      vertices.size() <= most ? 0 : std::sqrt(kCellsPerArea * estimated_area(mesh) / double(most));
  std::optional<Clusters> clusters;
  for (int attempt = 1; !(clusters = clustered(vertices, origin, cell, most)); ++attempt) {
    if (attempt == kAttempts) return {};
    cell *= 1 + 0.3 * attempt;
  }

  std::vector<Dot> corners;
  corners.reserve(clusters->sums.size());
  for (const auto& [position, color, count] : clusters->sums) {
    corners.push_back({(position / count).cast<float>(), Color::from(color / float(count))});
  }
  std::vector<std::array<std::uint16_t, 3>> triangles;
  triangles.reserve(3 * most);
  for (const MeshTriangle& triangle : mesh.triangles.values()) {
    if (!indexes_within(triangle, vertices.size())) continue;
    const std::uint16_t a = clusters->of_vertex[triangle[0]];
    const std::uint16_t b = clusters->of_vertex[triangle[1]];
    const std::uint16_t c = clusters->of_vertex[triangle[2]];
    if (a == b || b == c || a == c || std::max({a, b, c}) == kNoCluster) continue;
    triangles.push_back({a, b, c});
    if (triangles.size() == 3 * most) break;  // A surface has about two for each vertex.
  }
  Sample sample{{{"origin", coordinates(origin)},
                 {"total", mesh.triangles.shape().count()},
                 {"colored", true},
                 {"vertices", corners.size()}}};
  sample.append(corners);
  sample.append(triangles);
  return sample;
}

}  // namespace epiloom::pages
