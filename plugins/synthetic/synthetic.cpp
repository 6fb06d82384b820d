#include <fmt/format.h>

#include "epiloom/collections.hpp"
#include "epiloom/launch.hpp"
#include "kernels.hpp"
#include "stages.hpp"

namespace epiloom::synthetic {
namespace {

constexpr double kViewSpacingM = 0.45;
constexpr double kViewDistanceM = 6.5;
constexpr double kFocalPerSide = 0.9;
constexpr int kPointsPerView = 150;
constexpr int kViewsPerTrackSide = 8;

class Synthetic final : public Stage {
 public:
  struct Options {
    int views = 10;
    int width = 640;
    int height = 480;
    int seed = 1;
    double noise = 1.5;
    bool mixed = false;
    double offset = 0;

    static auto fields() {
      return std::tuple{
          Field{"views", &Options::views, 2, 1e6,
                "How many photos, 0.45 m apart along the street."},
          Field{"width", &Options::width, 16, 20000, "Of a photo, in pixels."},
          Field{"height", &Options::height, 16, 20000, "Of a photo, in pixels."},
          Field{"seed", &Options::seed, 0, 2e9, "Chooses the objects, textures, poses and noise."},
          Field{"noise", &Options::noise, 0, 64,
                "The standard deviation of each channel, in grey levels."},
          Field{"mixed", &Options::mixed, "Vary the photos' size, scale, roll and exposure."},
          Field{"offset", &Options::offset, -1e9, 1e9,
                "Added to world x and y, as map coordinates would be."}};
    }
  };

  explicit Synthetic(const Options& options)
      : options_(options),
        street_(options.seed,
                2 * kViewDistanceM / (kFocalPerSide * std::max(options.width, options.height))) {}
  static Interface interface() {
    return {.outputs = {Port::of<Scene>("scene"), Port::of<DepthMaps>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const auto model = std::make_shared<Model>();
    std::vector<Viewpoint> viewpoints;
    viewpoints.reserve(options_.views);
    for (int view = 0; view < options_.views; ++view) viewpoints.push_back(add_view(view, *model));
    for (int view = 0; view < options_.views; ++view) add_points(view, viewpoints, *model);

    Scene scene{model, {}, std::vector<fs::path>(options_.views)};
    DepthMaps truth;
    for (int view = 0; view < options_.views; ++view) {
      const Shape shape{model->camera_of(view).width, model->camera_of(view).height};
      const std::string& name = model->views[view].name;
      const Viewpoint& viewpoint = viewpoints[view];
      scene.photos.push_back(planner.add(
          {.phase = "photos", .name = name, .bytes = shape.count() * sizeof(Color)},
          [=, this](Task& task) { return render_photo(task.stream(), view, viewpoint, shape); }));
      truth.maps.push_back(planner.add(
          {.phase = "truth",
           .name = name,
           .bytes = shape.count() * DepthMap::kBytesPerPixel,
           .effort = 0.1},
          [=, this](Task& task) { return render_truth(task.stream(), viewpoint, shape); }));
    }
    return {{"scene", scene}, {"truth", truth}};
  }

 private:
  enum Purpose : std::uint8_t { kPose = 1, kPoints, kSensor };

  Vec3d offset() const { return {options_.offset, options_.offset, 0}; }

  Viewpoint add_view(int view, Model& model) const {
    Random random(options_.seed, kPose, view);
    const auto jitter = [&](double reach) { return reach * random.signed_uniform(); };
    const double along = kViewSpacingM * view;
    const Vec3d centre =
        Vec3d{along + jitter(0.05), -kViewDistanceM + jitter(0.3), 1.9 + jitter(0.4)};
    // The gaze swings slowly, so that neighbouring views converge.
    const Vec3d target(along + 1.3 * std::cos(0.35 * view), 0, 1.3 + jitter(0.1));
    const Vec3d forward = (target - centre).normalized();
    Mat3d upright;
    upright.col(0) = forward.cross(Vec3d::UnitZ()).normalized();
    upright.col(1) = forward.cross(upright.col(0));
    upright.col(2) = forward;

    // Mixed views come in fours: plain, portrait, at half size and upside down, and tilted.
    const int kind = options_.mixed ? view % 4 : 0;
    const double roll_rad = radians(std::array{0, 90, 180, 20}.at(kind) + jitter(3));
    const int shrink = kind == 2 ? 2 : 1;
    int width = options_.width / shrink;
    int height = options_.height / shrink;
    if (kind == 1) std::swap(width, height);
    const double focal_px = kFocalPerSide * std::max(width, height);
    Viewpoint viewpoint{{focal_px, focal_px, width / 2.0, height / 2.0},
                        upright * Eigen::AngleAxisd(roll_rad, Vec3d::UnitZ()),
                        centre};

    if (kind == std::ssize(model.cameras)) {
      model.cameras.push_back(Camera::from(kind + 1, viewpoint.camera, width, height));
    }
    model.views.push_back(
        {.id = static_cast<std::uint32_t>(view + 1),
         .name = fmt::format("{:04}.png", view),
         .camera = kind,
         .camera_from_world =
             Rigid3d{Rotation(viewpoint.street_from_camera), centre + offset()}.inverse()});
    return viewpoint;
  }

  /// Points on strong texture, as features would be, with the nearby views that see them.
  void add_points(int view, const std::vector<Viewpoint>& viewpoints, Model& model) const {
    Random random(options_.seed, kPoints, view);
    for (int attempt = 0; attempt < kPointsPerView; ++attempt) {
      const double x = double{random.uniform()} * model.camera_of(view).width;
      const double y = double{random.uniform()} * model.camera_of(view).height;
      const Vec3d direction = viewpoints[view].direction(x, y);
      const Hit hit = street_.cast(viewpoints[view].centre, direction);
      if (hit.is_sky() || hit.contrast < 0.5) continue;
      const Vec3d position = viewpoints[view].centre + hit.distance * direction;

      std::vector<std::pair<int, Vec2d>> sightings;
      const int last = std::min(view + kViewsPerTrackSide, options_.views - 1);
      for (int other = std::max(0, view - kViewsPerTrackSide); other <= last; ++other) {
        const Viewpoint& from = viewpoints[other];
        const Vec2d pixel =
            from.camera.project(from.street_from_camera.transpose() * (position - from.centre));
        const Camera& camera = model.camera_of(other);
        if (pixel.minCoeff() >= 0 && pixel.x() < camera.width && pixel.y() < camera.height &&
            std::abs(street_.cast(from.centre, position - from.centre).distance - 1) < 1e-6) {
          sightings.emplace_back(other, pixel);
        }
      }
      if (sightings.size() < 2) continue;
      SparsePoint& point = model.points.emplace_back(
          SparsePoint{model.points.size() + 1, position + offset(), Color::from(hit.tint)});
      for (const auto& [other, pixel] : sightings) {
        std::vector<Keypoint>& keypoints = model.views[other].keypoints;
        point.track.push_back({other, static_cast<std::uint32_t>(keypoints.size())});
        keypoints.push_back({pixel, point.id});
      }
    }
  }

  Photo render_photo(const Stream& stream, int view, const Viewpoint& viewpoint,
                     Shape shape) const {
    Random random(options_.seed, kSensor, view);
    const float exposure = 1 + (options_.mixed ? 0.25F : 0.03F) * random.signed_uniform();
    Photo photo(stream, shape);
    launch(stream, shape,
           RenderPhoto{street_, viewpoint, exposure, float(options_.noise), random.bits(),
                       photo.writable()});
    return photo;
  }

  DepthMap render_truth(const Stream& stream, const Viewpoint& viewpoint, Shape shape) const {
    DepthMap map{{stream, shape}, {stream, Shape{shape.width, shape.height, 3}}};
    launch(stream, shape,
           RenderTruth{street_, viewpoint, map.depth.writable(), map.normals.writable()});
    return map;
  }

  Options options_;
  Street street_;
};

}  // namespace

void register_street(Registrar& registrar) {
  registrar.add<Synthetic>("synthetic", RunsOn::cpu_and_cuda,
                           "Renders a street with exact depth: occlusion, thin poles, blank and "
                           "faint walls, sky and noise.");
}

}  // namespace epiloom::synthetic
