#include <deque>

#include "epiloom/tracker.hpp"
#include "frame_kernels.hpp"
#include "loop.hpp"
#include "stages.hpp"
#include "verdict.hpp"

namespace epiloom::icp {
namespace {

struct ProjectiveOptions : TrackerOptions {
  double max_depth = 8;
  double depth_noise = 0.0012;
  double depth_noise_growth = 0.0019;
  double max_distance = 0.1;
  double max_angle = 45;
  int max_iterations = 12;
  double min_fitness = 0.25;
  double min_constraint = 0.004;
  double keyframe_fitness = 0.9;
  int max_keyframes = 32;

  static auto fields() {
    using O = ProjectiveOptions;
    return std::tuple_cat(
        TrackerOptions::fields(),
        std::tuple{
            Field{"max_depth", &O::max_depth, 1e-3, 1e6, "Farther pixels are ignored, in metres."},
            Field{"depth_noise", &O::depth_noise, 1e-6, 1,
                  "The standard deviation of a depth of up to 0.4 m, in metres."},
            Field{"depth_noise_growth", &O::depth_noise_growth, 0, 1,
                  "What is added to it for each square metre of depth beyond that."},
            Field{"max_distance", &O::max_distance, 1e-5, 1e3,
                  "How far apart matched points may be, in metres."},
            Field{"max_angle", &O::max_angle, 1, 90,
                  "How far apart their normals may be, in degrees."},
            Field{"max_iterations", &O::max_iterations, 1, Schedule::kMaxIterations,
                  "The most on the coarsest level; finer ones have a third as many."},
            Field{"min_fitness", &O::min_fitness, 0, 1,
                  "A frame with a smaller share of inliers is lost."},
            Field{"min_constraint", &O::min_constraint, 0, 1,
                  "So is one whose weakest motion is held less firmly, against its firmest."},
            Field{"keyframe_fitness", &O::keyframe_fitness, 0, 1,
                  "A frame becomes the keyframe when its fitness falls below this share of the "
                  "best so far."},
            Field{"max_keyframes", &O::max_keyframes, 1, 10'000,
                  "How many are kept to recover from a loss."}});
  }
};

/// Halves the image down to between 50 and 100 pixels along its shorter side.
Pyramid pyramid_for(Pinhole<double> camera, Shape shape) {
  constexpr int kLeastSide = 50;
  Pyramid pyramid{};
  for (int first_pixel = 0;; shape = {shape.width / 2, shape.height / 2}) {
    pyramid.levels[pyramid.level_count++] = {
        first_pixel, shape.width, shape.height, camera.cast<float>(),
        Vec2d(1 / camera.fx_px, 1 / camera.fy_px).cast<float>()};
    if (min(shape.width, shape.height) < 2 * kLeastSide ||
        pyramid.level_count == Pyramid::kMaxLevels)
      return pyramid;
    first_pixel += static_cast<int>(shape.count());
    camera = camera.scaled(0.5, 0.5);
  }
}

class KeyframeTracking final : public Tracking {
 public:
  KeyframeTracking(const ProjectiveOptions& options, const LinearSystemBuilder* builder,
                   const DepthCamera& camera, Shape shape)
      : options_(options),
        builder_(builder),
        metres_per_unit_(static_cast<float>(1 / camera.units_per_metre)),
        noise_{static_cast<float>(options.depth_noise),
               static_cast<float>(options.depth_noise_growth)},
        pyramid_(pyramid_for(camera.pinhole, shape)) {}

  TrackedFrame track(const Stream& stream, const DepthFrame& frame) override {
    const Array<Surfel> surfels = find_surfels(stream, frame);
    if (keyframes_.empty()) return begin_with(stream, surfels);

    Alignment fit = align(stream, surfels, keyframes_.front(), last_pose_);
    if (fit.status != FitStatus::converged && !recover(stream, surfels, fit))
      return {{last_pose_, false}, fit};

    Keyframe& keyframe = keyframes_.front();
    pose_before_ = last_pose_;
    last_pose_ = keyframe.world_from_camera * fit.target_from_source;
    last_pose_.rotation.normalize();
    keyframe.best_fitness = max(keyframe.best_fitness, fit.fitness);
    const bool is_keyframe = fit.fitness < max(options_.keyframe_fitness * keyframe.best_fitness,
                                               2 * options_.min_fitness);
    if (is_keyframe) {
      keyframes_.push_front({surfels, last_pose_});
      if (std::ssize(keyframes_) > options_.max_keyframes) keyframes_.pop_back();
    }
    return {{last_pose_, true}, fit, is_keyframe};
  }

 private:
  struct Keyframe {
    Array<Surfel> surfels;
    Rigid3d world_from_camera;
    double best_fitness = 0;
  };

  Array<Surfel> find_surfels(const Stream& stream, const DepthFrame& frame) const {
    const List<float> depths(stream, pyramid_.pixels());
    Array<Surfel> surfels(stream, {pyramid_.pixels()});
    launch(stream, frame.depth.shape(),
           FilterDepth{frame.depth.view(), depths, metres_per_unit_,
                       static_cast<float>(options_.max_depth), noise_});
    Shape all_levels = frame.depth.shape();
    for (int index = 1; index < pyramid_.level_count; ++index) {
      const PyramidLevel& level = pyramid_.levels[index];
      launch(stream, {level.width, level.height},
             HalveDepth{pyramid_.levels[index - 1], level, depths, noise_});
      all_levels.height += level.height;
    }
    launch(stream, all_levels, FindSurfels{pyramid_, depths, surfels.writable().data, noise_});
    return surfels;
  }

  /// The first frame that shows a surface sets the world.
  TrackedFrame begin_with(const Stream& stream, const Array<Surfel>& surfels) {
    const Keyframe first{surfels};
    Alignment fit = align(stream, surfels, first, {});
    if (fit.status != FitStatus::converged) return {{}, fit};
    keyframes_.push_front(first);
    return {{{}, true}, fit, true};
  }

  /// Tries again from a better guess; then a few keyframes from their own poses, and others with
  /// the next frame. The one that fits comes to the front.
  bool recover(const Stream& stream, const Array<Surfel>& surfels, Alignment& fit) {
    const Rigid3d guess = fit.status == FitStatus::not_converged
                              ? keyframes_.front().world_from_camera * fit.target_from_source
                              : last_pose_ * pose_before_.inverse() * last_pose_;
    if (const Alignment again = align(stream, surfels, keyframes_.front(), guess);
        again.status == FitStatus::converged) {
      fit = again;
      return true;
    }
    constexpr std::size_t kTries = 8;
    for (std::size_t i = 0; i < min(kTries, keyframes_.size()); ++i) {
      const auto keyframe = keyframes_.begin() + std::ptrdiff_t(next_try_++ % keyframes_.size());
      const Alignment tried = align(stream, surfels, *keyframe, keyframe->world_from_camera);
      if (tried.status != FitStatus::converged) continue;
      std::rotate(keyframes_.begin(), keyframe, keyframe + 1);
      fit = tried;
      next_try_ = 0;
      return true;
    }
    return false;
  }

  Alignment align(const Stream& stream, const Array<Surfel>& surfels, const Keyframe& keyframe,
                  const Rigid3d& guess) const {
    constexpr float kLossWidth = 2.5;    // In deviations at 1 m; it doubles with each level.
    constexpr float kTolerance = 0.02F;  // In widths.
    constexpr float kCoarseReach = 2;
    const float width = kLossWidth * noise_.at(1);
    const auto max_distance = static_cast<float>(options_.max_distance);
    Schedule schedule{Rigid3f::from(keyframe.world_from_camera.inverse() * guess), 1};
    for (int level = pyramid_.level_count - 1; level >= 0; --level) {
      const bool is_coarsest = level == pyramid_.level_count - 1;
      const float level_width = width * static_cast<float>(1 << level);
      schedule.add({level,
                    is_coarsest ? options_.max_iterations : divide_up(options_.max_iterations, 3),
                    is_coarsest ? kCoarseReach * max_distance : max_distance,
                    {LossKind::huber, level_width},
                    level_width * kTolerance});
    }
    schedule.judging = {0, 0, max_distance, {LossKind::huber, 2 * width}, 0};
    const FramePair pair{pyramid_, surfels.view().data, keyframe.surfels.view().data, noise_,
                         static_cast<float>(std::cos(radians(options_.max_angle)))};
    return judge(run_loop(stream, builder_, pair, schedule),
                 {options_.min_fitness, options_.min_constraint, 0.2 * width});
  }

  const ProjectiveOptions& options_;
  const LinearSystemBuilder* builder_;
  float metres_per_unit_;
  DepthNoise noise_;
  Pyramid pyramid_;
  std::deque<Keyframe> keyframes_;  ///< The one used last is first.
  Rigid3d last_pose_;
  Rigid3d pose_before_;
  std::size_t next_try_ = 0;
};

class ProjectiveIcp final : public Tracker {
 public:
  using Options = ProjectiveOptions;

  explicit ProjectiveIcp(Options options) : options_(std::move(options)) {}

 protected:
  std::unique_ptr<Tracking> begin_tracking(const DepthCamera& camera, Shape shape) const override {
    return std::make_unique<KeyframeTracking>(options_, builder.get(), camera, shape);
  }

 private:
  Options options_;
};

}  // namespace

void register_projective_icp(Registrar& registrar) {
  registrar.add<ProjectiveIcp>("projective_icp", RunsOn::cpu_and_cuda,
                               "Tracks a depth camera by point-to-plane ICP against keyframes.");
}

}  // namespace epiloom::icp
