#include "epiloom/depth_fusion.hpp"
#include "epiloom/plugin.hpp"

using namespace epiloom;

/// Puts the views' points together, without comparing them.
class Unprojection final : public DepthFusion {
 public:
  struct Options {
    int stride = 2;

    static auto fields() {
      return std::tuple{Field{"stride", &Options::stride, 1, 64, "Pixels between two points."}};
    }
  };

  explicit Unprojection(const Options& options) : options_(options) {}

  Cloud plan_cloud(Planner& planner, const Scene& scene, const DepthMaps& depth) const override {
    Cloud cloud;
    for (int view = 0; view < scene.model->view_count(); ++view) {
      const Pending<DepthMap> map = depth.maps[view];
      const Pending<Photo> photo = scene.photos[view];
      if (!map) continue;
      const Work work{
          .phase = "unproject", .name = scene.model->views[view].name, .needs = {map, photo}};
      const auto chunk = planner.add(work, [=, this, model = scene.model](Task& task) {
        return unproject(task.stream(), *model, view, task.get(map), task.get(photo));
      });
      cloud.parts.push_back({scene.model->views[view].centre(), chunk});
    }
    return cloud;
  }

 private:
  /// From the camera's centre, so that floats hold the points anywhere in the world.
  CloudChunk unproject(const Stream& stream, const Model& model, int view, const DepthMap& map,
                       const Photo& photo) const {
    const ImageView<const float> depth = map.depth.view();
    const auto camera = model.camera_of(view).pinhole(depth.width, depth.height).cast<float>();
    const Rigid3f pose = Rigid3f::from(model.views[view].camera_from_world);
    std::vector<CloudPoint> points;
    std::vector<std::uint32_t> visibility;
    for (int y = 0; y < depth.height; y += options_.stride) {
      for (int x = 0; x < depth.width; x += options_.stride) {
        if (depth(x, y) == 0) continue;
        points.push_back({pose.rotate_back(depth(x, y) * camera.ray_through_centre(x, y)),
                          pose.rotate_back(load_vector(map.normals.view(), x, y)),
                          photo.view()(int((x + 0.5) * photo.width() / depth.width),
                                       int((y + 0.5) * photo.height() / depth.height))});
        visibility.push_back(1);
        visibility.push_back(view);
      }
    }
    return {Array<CloudPoint>::copy_of(stream, points),
            Array<std::uint32_t>::copy_of(stream, visibility)};
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<Unprojection>("@NAME@", RunsOn::cpu, "Turns pixels with depth into points.");
}
