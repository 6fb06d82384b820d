#include "epiloom/registry.hpp"
#include "epiloom/tracker.hpp"

using namespace epiloom;

struct FrameOptions : TrackerOptions {
  int iterations = 10;
  double max_distance = 0.1;

  static auto fields() {
    using O = FrameOptions;
    return std::tuple_cat(
        TrackerOptions::fields(),
        std::tuple{Field{"iterations", &O::iterations, 1, 100, "Steps for each frame."},
                   Field{"max_distance", &O::max_distance, 1e-3, 10, "Of a match, in metres."}});
  }
};

/// Aligns each frame with the last good one, by point-to-plane ICP on projected matches.
class FrameToFrame final : public Tracking {
 public:
  FrameToFrame(const FrameOptions& options, const DepthCamera& camera)
      : options_(options),
        camera_(camera.pinhole.cast<float>()),
        metres_per_unit_(float(1 / camera.units_per_metre)),
        builder_(Registry().create_as<LinearSystemBuilder>(options.builder)) {}

  TrackedFrame track(const Stream& stream, const DepthFrame& frame) override {
    const bool is_first = last_.depth.empty();
    const Alignment fit = align(stream, frame, is_first ? frame : last_);
    if (fit.status != FitStatus::converged) return {{pose_, false}, fit};
    pose_ = pose_ * fit.target_from_source;
    last_.depth = Image<std::uint16_t>(stream, frame.depth.shape());
    stream.copy(frame.depth.buffer(), last_.depth.buffer());
    return {{pose_, true}, fit, true};
  }

 private:
  /// NaN without depth, and the builder leaves such matches out.
  Vec3f point_at(const DepthFrame& frame, int x, int y) const {
    const int units = frame.depth.view().contains(x, y) ? frame.depth.view()(x, y) : 0;
    return (units > 0 ? float(units) * metres_per_unit_ : NAN) * camera_.ray_through_centre(x, y);
  }

  PlaneMatches match(const Stream& stream, const DepthFrame& source, const DepthFrame& target,
                     const Rigid3f& target_from_source) const {
    const Shape shape = source.depth.shape();
    PlaneMatches matches{{stream, shape}, {stream, shape}, {stream, shape}};
    stream.device().parallel_for(shape.height, [&](int y) {
      for (int x = 0; x < shape.width; ++x) {
        const Vec3f point = target_from_source * point_at(source, x, y);
        const Vec2f pixel = camera_.project(point);
        const int u = int(clamp(pixel.x(), -1.F, float(shape.width)));
        const int v = int(clamp(pixel.y(), -1.F, float(shape.height)));
        const Vec3f across = point_at(target, u + 1, v) - point_at(target, u - 1, v);
        const Vec3f down = point_at(target, u, v + 1) - point_at(target, u, v - 1);
        const Vec3f found = point_at(target, u, v);
        const bool is_near = (found - point).norm() < options_.max_distance;
        matches.source.writable()(x, y) = is_near ? point : Vec3f(NAN, NAN, NAN);
        matches.target.writable()(x, y) = found;
        matches.normals.writable()(x, y) = across.cross(down).normalized();
      }
    });
    return matches;
  }

  Alignment align(const Stream& stream, const DepthFrame& source, const DepthFrame& target) const {
    Alignment fit;
    for (; fit.iterations < options_.iterations; ++fit.iterations) {
      const LinearSystem system = builder_->run(
          stream, match(stream, source, target, Rigid3f::from(fit.target_from_source)));
      fit.fitness = system.inliers / double(source.depth.shape().count());
      if (fit.fitness < 0.1) return fit;
      fit.rms = std::sqrt(system.squared_residuals / system.inliers);

      Vector<6> atb{};
      for (int i = 0; i < 6; ++i) atb[i] = float(system.atb[i]);
      const auto factor = InverseFactor<6>::of(system.ata, 1e-9);
      const Vector<6> step = factor.finish_solve(factor.whiten(atb));
      const Rotation turn = Rotation(2, step[0], step[1], step[2]).normalized();  // It is small.
      fit.target_from_source = Rigid3d{turn, {step[3], step[4], step[5]}} * fit.target_from_source;
    }
    fit.status = FitStatus::converged;
    return fit;
  }

  const FrameOptions& options_;
  Pinhole<float> camera_;
  float metres_per_unit_;
  std::shared_ptr<LinearSystemBuilder> builder_;
  DepthFrame last_;
  Rigid3d pose_;
};

class FrameTracker final : public Tracker {
 public:
  using Options = FrameOptions;

  explicit FrameTracker(Options options) : options_(std::move(options)) {}

 private:
  std::unique_ptr<Tracking> begin_tracking(const DepthCamera& camera,
                                           Shape /*shape*/) const override {
    return std::make_unique<FrameToFrame>(options_, camera);
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<FrameTracker>("@NAME@", RunsOn::cpu, "Aligns each frame with the one before.");
}
