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

struct PointData {
  Array<Vec3f> points;   ///< From its set's origin.
  Array<Vec3f> normals;  ///< Empty, or one for each point: unit, or 0 where unknown.
  Array<Color> colors;   ///< Empty, or one for each point.

  auto parts() { return std::tie(points, normals, colors); }
};

/// One whole cloud.
struct PointSet {
  static constexpr std::string_view kPortType = "point_set";

  Vec3d origin = Vec3d::Zero();
  Pending<PointData> data;
  std::size_t expected_bytes = 0;
};

struct RegistrationOptions {
  std::string initial;
  std::string builder{UsesBuilder::kBuiltIn};

  static auto fields() {
    using O = RegistrationOptions;
    return std::tuple{
        Field{"initial", &O::initial, "A file with the 4x4 transform to start from.",
              Affects::plan_only},
        Field{"builder", &O::builder, "The stage type that builds point-to-plane systems."}};
  }
};

/// An alignment, and the scales that it was found at.
struct CloudAlignment : Alignment {
  double voxel_size = 0;
  double max_distance = 0;
  bool estimated_normals = false;  ///< The target had none, and they were needed.
};

struct PendingAlignment {
  static constexpr std::string_view kPortType = "alignment";

  Pending<Held<CloudAlignment>> result;
};

/// Aligns one cloud with another.
class Registration : public Stage, public UsesBuilder {
 public:
  static Interface interface() {
    return {"registration",
            {Port::of<PointSet>("source"), Port::of<PointSet>("target")},
            {Port::of<PendingAlignment>("alignment"), Port::of<PointSet>("aligned")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const final;

  /// Runs on clouds in host or device memory, and waits for the result. It starts from `initial`,
  /// whatever the options say. Throws `InputError`.
  CloudAlignment run(const Stream& stream, const PointCloud& source, const PointCloud& target,
                     const Rigid3d& initial = {}) const;

 protected:
  explicit Registration(RegistrationOptions options) : options_(std::move(options)) {}

  /// The clouds are in the stream's memory and not empty. Transforms and the pivot are between the
  /// clouds' own frames, origins included.
  virtual CloudAlignment align(const Stream& stream, const PointCloud& source,
                               const PointCloud& target, const Rigid3d& initial) const = 0;

 private:
  RegistrationOptions options_;
};

}  // namespace epiloom
