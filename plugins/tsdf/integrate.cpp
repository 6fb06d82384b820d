#include "epiloom/collections.hpp"
#include "epiloom/launch.hpp"
#include "epiloom/rgbd.hpp"
#include "integration_kernels.hpp"
#include "stages.hpp"
#include "volume_builder.hpp"

namespace epiloom::tsdf {
namespace {

constexpr std::size_t kBatchPixels = 5'000'000;

struct IntegrateOptions : VolumeSettings {
  std::optional<double> max_depth;
  bool color = true;
  int batch = 16;

  static auto fields() {
    using O = IntegrateOptions;
    using Optional = Field<O, std::optional<double>>;
    return std::tuple{
        Optional{"voxel_size", &O::voxel_size, 1e-9, 1e9,
                 "In world units. Without it, each surface gets voxels that suit its pixels."},
        Field<O, double>{
            "voxel_pixels", &O::voxel_pixels, 1, 1024,
            "Without voxel_size, a voxel is from half to all of this many pixels wide."},
        Field<O, double>{"truncation", &O::truncation, 2, 16,
                         "How far from a surface distances are kept, in voxels."},
        Field{"max_depth", &O::max_depth, 1e-9, 1e12, "Farther pixels are left out."},
        Field{"color", &O::color, "Average the colours too."},
        Field{"batch", &O::batch, 1, Integrate::kMaxSights,
              "The most images that one pass over the volume takes."},
        Optional{"max_gigabytes", &O::max_gigabytes, 0, 1e6,
                 "A larger volume is an error. By default a third of the free memory.",
                 Affects::plan_only}};
  }

  template <class Depth>
  Image<Sample> samples_of(const Stream& stream, const Pinhole<double>& camera,
                           const Image<Depth>& depth, double units_per_length,
                           const Image<std::uint8_t>& confidence, const Photo& photo) const {
    Image<Sample> samples(stream, depth.shape());
    launch(stream, depth.shape(),
           MakeSamples<Depth>{camera.cast<float>(), depth.view(), float(units_per_length),
                              float(1 / max_depth.value_or(INFINITY)), confidence.view(),
                              photo.view(), samples.writable()});
    return samples;
  }
};

/// A depth image, before it has pixels.
struct Source {
  Work work;  ///< Its name, needs and key.
  std::size_t pixels;
  std::function<std::optional<PlacedSamples>(Task&)> load;
};

/// Plans items that share one builder. Each needs the one before it and none is a checkpoint, so a
/// run goes through all of them, in order, or through none.
class VolumePlan {
 public:
  using Step = void (VolumeBuilder::*)(const Stream&, std::span<const PlacedSamples>);

  VolumePlan(Planner& planner, const IntegrateOptions& options)
      : planner_(planner),
        batch_(options.batch),
        builder_(std::make_shared<VolumeBuilder>(options)) {}

  /// An item for each batch of the sources.
  void add_pass(const std::string& phase, std::span<const Source> sources,
                const std::vector<Step>& steps) {
    while (!sources.empty()) {
      Work work{.phase = phase, .name = sources.front().work.name, .needs = last_};
      std::vector<Source> batch;
      for (std::size_t pixels = 0;
           !sources.empty() && batch.size() < batch_ && pixels < kBatchPixels;
           sources = sources.subspan(1)) {
        const Source& source = batch.emplace_back(sources.front());
        work.needs.insert(work.needs.end(), source.work.needs.begin(), source.work.needs.end());
        work.key.add(source.work.key);
        pixels += source.pixels;
        largest_pixels_ = max(largest_pixels_, source.pixels);
      }
      last_ = {planner_.add_record(work, [builder = builder_, batch, steps](Task& task) {
        std::vector<PlacedSamples> loaded;
        for (const Source& source : batch) {
          if (const auto samples = source.load(task)) loaded.push_back(*samples);
        }
        for (const Step step : steps) std::invoke(step, *builder, task.stream(), loaded);
        return Record();
      })};
    }
  }

  Ports finish() {
    // A guess: surfaces that fill two images, with about a voxel for each pixel.
    const std::size_t bytes = 2 * largest_pixels_ * sizeof(Voxel);
    const auto blocks =
        planner_.add({.phase = "finish", .needs = last_, .bytes = bytes, .effort = 0.01},
                     [builder = builder_](Task& task) {
                       VoxelBlocks volume = builder->finish(task.stream());
                       task.count("blocks", volume.keys.width());
                       return volume;
                     });
    return {{"volume", Volume{blocks, bytes}}};
  }

 private:
  Planner& planner_;
  std::size_t batch_;
  std::shared_ptr<VolumeBuilder> builder_;
  std::vector<ItemId> last_;
  std::size_t largest_pixels_ = 0;
};

class IntegrateFrames final : public Stage {
 public:
  struct Options : IntegrateOptions {
    // A depth camera resolves less than its pixels, and tracked poses drift.
    Options() {
      voxel_pixels = 6;
      truncation = 4;
    }
  };

  explicit IntegrateFrames(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<RgbdSequence>("frames"), Port::of<Trajectory>("trajectory")},
            .outputs = {Port::of<Volume>("volume")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& sequence = port<RgbdSequence>(inputs, "frames");
    const auto& poses = port<Trajectory>(inputs, "trajectory").poses;
    if (poses.size() != sequence.frames.size()) {
      throw InputError("the trajectory belongs to another sequence");
    }
    std::vector<Source> sources;
    for (std::size_t i = 0; i < poses.size(); ++i) {
      sources.push_back(source_of(sequence, sequence.frames[i], poses[i]));
    }
    VolumePlan volume(planner, options_);
    volume.add_pass("integrate", sources, {&VolumeBuilder::claim, &VolumeBuilder::integrate});
    return volume.finish();
  }

 private:
  Source source_of(const RgbdSequence& sequence, RgbdSequence::Frame frame,
                   Pending<Held<FramePose>> pose) const {
    const DepthCamera& camera = sequence.camera;
    Work work{.name = frame.name, .needs = {frame.depth, pose}};
    work.key.add_each(camera.pinhole.matrix().reshaped()).add(camera.units_per_metre);
    if (!options_.color) frame.color = {};
    if (frame.color) work.needs.push_back(frame.color);
    return {work, sequence.shape.count(), [=, this](Task& task) -> std::optional<PlacedSamples> {
              const auto [world_from_camera, is_known] = task.get_in_place(pose).value();
              task.count("frames", is_known ? 1 : 0);
              if (!is_known) return std::nullopt;
              const Photo photo = frame.color ? task.get(frame.color) : Photo();
              return PlacedSamples{
                  camera.pinhole, world_from_camera,
                  options_.samples_of(task.stream(), camera.pinhole, task.get(frame.depth).depth,
                                      camera.units_per_metre, {}, photo),
                  !photo.empty()};
            }};
  }

  Options options_;
};

class IntegrateDepth final : public Stage {
 public:
  using Options = IntegrateOptions;

  explicit IntegrateDepth(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene"), Port::of<DepthMaps>("depth")},
            .outputs = {Port::of<Volume>("volume")}};
  }

  // All blocks exist before any is filled, so that each view can vote against every outlier.
  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& scene = port<Scene>(inputs, "scene");
    const auto& depth = port<DepthMaps>(inputs, "depth");
    depth.require_one_per_view(*scene.model);
    std::vector<Source> plain;
    std::vector<Source> colored;
    for (int view = 0; view < scene.model->view_count(); ++view) {
      if (!depth.maps[view]) continue;
      scene.model->camera_of(view).pinhole();  // Refuses distortion before the work starts.
      plain.push_back(source_of(*scene.model, view, depth.maps[view], {}));
      colored.push_back(source_of(*scene.model, view, depth.maps[view], scene.photos[view]));
    }
    planner.count("views", double(plain.size()));
    VolumePlan volume(planner, options_);
    volume.add_pass("claim", plain, {&VolumeBuilder::claim});
    volume.add_pass("integrate", options_.color ? colored : plain, {&VolumeBuilder::integrate});
    return volume.finish();
  }

 private:
  Source source_of(const Model& model, int view, Pending<DepthMap> depth,
                   Pending<Photo> photo) const {
    Work work{.name = model.views[view].name, .needs = {depth}, .key = model.key_of(view)};
    if (photo) work.needs.push_back(photo);
    const Camera& camera = model.camera_of(view);
    const Rigid3d world_from_camera = model.views[view].camera_from_world.inverse();
    return {work, camera.pixel_count(), [=, this](Task& task) {
              const DepthMap map = task.get(depth);
              const Pinhole<double> pinhole = camera.pinhole(map.depth.width(), map.depth.height());
              return PlacedSamples{
                  pinhole, world_from_camera,
                  options_.samples_of(task.stream(), pinhole, map.depth, 1, map.confidence,
                                      photo ? task.get(photo) : Photo()),
                  bool(photo)};
            }};
  }

  Options options_;
};

}  // namespace

void register_integration(Registrar& registrar) {
  registrar.add<IntegrateFrames>("integrate_frames", RunsOn::cpu_and_cuda,
                                 "Averages a depth camera's frames into a signed distance volume.");
  registrar.add<IntegrateDepth>("integrate_depth", RunsOn::cpu_and_cuda,
                                "Averages the depth maps of views into a signed distance volume.");
}

}  // namespace epiloom::tsdf
