// The registration interfaces as an outsider would implement them: plainly, and for the CPU only.

#include "epiloom/plugin.hpp"
#include "epiloom/registration.hpp"
#include "epiloom/tracker.hpp"

namespace {

using namespace epiloom;

class PlainBuilder : public LinearSystemBuilder {
 public:
  using Options = NoOptions;

  explicit PlainBuilder(const Options& /*options*/) {}

 protected:
  LinearSystem build(const Stream& /*stream*/, const PlaneMatches& matches,
                     const BasicLoss<float>& loss) const override {
    LinearSystem system{};
    for (std::size_t i = 0; i < matches.source.values().size(); ++i) {
      const Vec3d source = matches.source.values()[i].cast<double>();
      const Vec3d normal = matches.normals.values()[i].cast<double>();
      const double distance = normal.dot(matches.target.values()[i].cast<double>() - source);
      const double weight = (matches.weights.empty() ? 1 : matches.weights.values()[i]) *
                            Loss{loss.kind, loss.width}(distance * distance).slope;
      if (!std::isfinite(distance + weight) || weight <= 0) continue;
      const Vec3d turn = source.cross(normal);
      const std::array row{turn.x(), turn.y(), turn.z(), normal.x(), normal.y(), normal.z()};
      for (int r = 0; r < 6; ++r) {
        for (int c = 0; c <= r; ++c) system.ata(r, c) += weight * row[r] * row[c];
        system.atb[r] += weight * row[r] * distance;
      }
      system.squared_residuals += distance * distance;
      system.inliers += 1;
    }
    return system;
  }
};

class BrokenBuilder final : public PlainBuilder {
  using PlainBuilder::PlainBuilder;

  LinearSystem build(const Stream&, const PlaneMatches&, const BasicLoss<float>&) const override {
    throw std::runtime_error("the builder broke");
  }
};

/// Moves along z by the change in the first pixel since the last frame, so that a pose is right
/// only if all frames before it came in order. A frame with 0 there is lost.
class FirstPixelTracker final : public Tracker {
 public:
  using Options = TrackerOptions;

  explicit FirstPixelTracker(const Options& /*options*/) {}

 private:
  struct FirstPixelTracking final : Tracking {
    explicit FirstPixelTracking(double units_per_metre) : units_per_metre(units_per_metre) {}

    TrackedFrame track(const Stream& /*stream*/, const DepthFrame& frame) override {
      const double depth = frame.depth.values()[0] / units_per_metre;
      if (depth == 0) return {{pose, false}};
      const bool is_first = !last_depth;
      pose.translation.z() += last_depth.value_or(depth) - depth;
      last_depth = depth;
      return {{pose, true}, {.status = FitStatus::converged}, is_first};
    }

    double units_per_metre;
    std::optional<double> last_depth;
    Rigid3d pose;
  };

  std::unique_ptr<Tracking> begin_tracking(const DepthCamera& camera,
                                           Shape /*shape*/) const override {
    return std::make_unique<FirstPixelTracking>(camera.units_per_metre);
  }
};

/// Keeps the initial rotation, and takes the source's first point to the target's.
class FirstPointRegistration final : public Registration {
 public:
  using Options = RegistrationOptions;

  explicit FirstPointRegistration(const Options& options) : Registration(options) {}

 private:
  CloudAlignment align(const Stream& /*stream*/, const PointCloud& source, const PointCloud& target,
                       const Rigid3d& initial) const override {
    const auto first = [](const PointCloud& cloud) -> Vec3d {
      return cloud.origin + cloud.points.values()[0].cast<double>();
    };
    return {{{initial.rotation, first(target) - initial.rotation * first(source)},
             FitStatus::not_converged}};
  }
};

}  // namespace

EPILOOM_PLUGIN(registrar) {
  registrar.add<PlainBuilder>("plain_builder", RunsOn::cpu, "Adds up the equations in doubles.");
  registrar.add<BrokenBuilder>("broken_builder", RunsOn::cpu, "Throws when it is used.");
  registrar.add<FirstPixelTracker>("first_pixel", RunsOn::cpu, "Tracks by one pixel's depth.");
  registrar.add<FirstPointRegistration>("first_point", RunsOn::cpu, "Aligns by one point.");
}
