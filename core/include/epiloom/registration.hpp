#pragma once

#include "epiloom/alignment.hpp"
#include "epiloom/linear_system_builder.hpp"
#include "epiloom/options.hpp"

namespace epiloom {

/// Unorganised points. Those that are not finite are ignored.
struct PointCloud {
  Vec3d origin = Vec3d::Zero();  ///< Near the points, so that floats hold them.
  Array<Vec3f> points;           ///< From `origin`.
  Array<Vec3f> normals;          ///< Empty, or one for each point, of either sign.
};

struct RegistrationOptions {
  std::string initial;
  std::string builder = "point_to_plane";

  static auto fields() {
    using O = RegistrationOptions;
    return std::tuple{
        Field{"initial", &O::initial, "A file with the 4x4 transform to start from."},
        Field{"builder", &O::builder, "The stage type that builds point-to-plane systems."}};
  }
};

/// An alignment, and the scales that it was found at.
struct CloudAlignment : Alignment {
  double voxel_size = 0;
  double max_distance = 0;
  bool estimated_normals = false;  ///< The target had none, and they were needed.
};

/// Aligns one cloud with another.
class Registration : public Stage, public UsesBuilder {
 public:
  static Interface interface() { return {"registration", {}, {}}; }

  Ports plan(Planner&, const Ports&) const final { return {}; }

  /// Runs on clouds in host or device memory, and waits for the result. Throws `InputError`.
  CloudAlignment run(const Stream& stream, const PointCloud& source, const PointCloud& target,
                     const Rigid3d& initial = {}) const {
    return align(stream, source, target, initial);
  }

 protected:
  explicit Registration(const RegistrationOptions& options) : options_(options) {}

  /// The clouds are in the stream's memory and not empty. Transforms and the pivot are between the
  /// clouds' own frames, origins included.
  virtual CloudAlignment align(const Stream& stream, const PointCloud& source,
                               const PointCloud& target, const Rigid3d& initial) const = 0;

 private:
  RegistrationOptions options_;
};

}  // namespace epiloom
