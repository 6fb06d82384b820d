#include "epiloom/launch.hpp"
#include "epiloom/multi_view_stereo.hpp"
#include "epiloom/plugin.hpp"

using namespace epiloom;

/// Tries planes that face the camera, and keeps the one on which the window looks most alike.
struct SweepPixel {
  ImageView<const Color> photo, source;
  Pinhole<float> camera, source_camera;
  Rigid3f source_from_view;
  float near, far;
  int planes, radius;
  ImageView<float> depth, normals;

  /// Infinite where the source does not show the whole window.
  EPILOOM_HD float cost(int x, int y, float z) const {
    float sum = 0;
    for (int v = y - radius; v <= y + radius; ++v) {
      for (int u = x - radius; u <= x + radius; ++u) {
        const Vec3f point = source_from_view * Vec3f(z * camera.ray_through_centre(u, v));
        const Vec2f at = source_camera.project(point);
        if (point.z() <= 0 || !source.covers(at.x(), at.y())) return INFINITY;
        sum += (photo.clamped(u, v).rgb() - source(int(at.x()), int(at.y())).rgb()).squaredNorm();
      }
    }
    return sum;
  }

  EPILOOM_HD void operator()(int x, int y) const {
    float least = INFINITY;
    depth(x, y) = 0;
    for (int plane = 0; plane < planes; ++plane) {
      const float z = 1 / (1 / far + (1 / near - 1 / far) * float(plane) / float(planes - 1));
      const float found = cost(x, y, z);
      if (found < least) depth(x, y) = z;
      least = min(least, found);
    }
    store_vector(normals, x, y, {0, 0, depth(x, y) > 0 ? -1.F : 0.F});
  }
};

/// Matches each view against its best source alone.
class PlaneSweep final : public MultiViewStereo {
 public:
  struct Options {
    int planes = 64;
    int window_radius = 2;

    static auto fields() {
      return std::tuple{
          Field{"planes", &Options::planes, 2, 4096, "How many depths to try."},
          Field{"window_radius", &Options::window_radius, 0, 15, "Half a window's side."}};
    }
  };

  explicit PlaneSweep(const Options& options) : options_(options) {}

  DepthMaps plan_depth(Planner& planner, const Scene& scene) const override {
    DepthMaps result{.geometric = false};
    for (int view = 0; view < scene.model->view_count(); ++view) {
      Pending<DepthMap>& map = result.maps.emplace_back();
      const View& described = scene.model->views[view];
      if (described.sources.empty()) continue;
      const int source = described.sources.front();
      const Work work{.phase = "sweep",
                      .name = described.name,
                      .needs = {scene.photos[view], scene.photos[source]}};
      map = planner.add(work, [=, this](Task& task) { return sweep(task, scene, view, source); });
    }
    return result;
  }

 private:
  DepthMap sweep(Task& task, const Scene& scene, int view, int source) const {
    const Model& model = *scene.model;
    const Photo photo = task.get(scene.photos[view]);
    const Photo other = task.get(scene.photos[source]);
    const auto [near, far] = model.views[view].depth_range;
    DepthMap map{{task.stream(), photo.shape()},
                 {task.stream(), {photo.width(), photo.height(), 3}}};
    launch(task.stream(), photo.shape(),
           SweepPixel{photo.view(), other.view(), model.camera_of(view).pinhole().cast<float>(),
                      model.camera_of(source).pinhole().cast<float>(),
                      Rigid3f::from(model.relative_pose(source, view)), float(near), float(far),
                      options_.planes, options_.window_radius, map.depth.writable(),
                      map.normals.writable()});
    return map;
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<PlaneSweep>("@NAME@", RunsOn::cpu, "Sweeps planes that face the camera.");
}
