#include <variant>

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
};

struct DepthImage {
  Pinhole<double> camera;
  Rigid3d world_from_camera;
  std::variant<Image<float>, Image<std::uint16_t>> depth;
  double units_per_length = 1;
  Photo photo;  ///< May be empty, like `confidence`.
  Image<std::uint8_t> confidence;

  PlacedSamples sample(const Stream& stream, double max_depth) const {
    const auto samples_of = [&]<class Depth>(const Image<Depth>& values) {
      Image<Sample> samples(stream, values.shape());
      launch(stream, values.shape(),
             MakeSamples<Depth>{camera.cast<float>(), values.view(), float(units_per_length),
                                float(1 / max_depth), confidence.view(), photo.view(),
                                samples.writable()});
      return samples;
    };
    return {camera, world_from_camera, std::visit(samples_of, depth), !photo.empty()};
  }
};

/// A depth image, before it has pixels.
struct Source {
  Work work;  ///< Its name, needs and key.
  std::size_t pixels;
  std::function<std::optional<DepthImage>(Task&)> load;
};

// All uploads come first: a GPU idles each time that it changes between copies and kernels.
std::vector<PlacedSamples> load_batch(Task& task, const std::vector<Source>& batch,
                                      double max_depth) {
  std::vector<std::optional<DepthImage>> images(batch.size());
  std::ranges::transform(batch, images.begin(),
                         [&](const Source& source) { return source.load(task); });
  std::vector<PlacedSamples> loaded;
  for (const std::optional<DepthImage>& image : images) {
    if (image) loaded.push_back(image->sample(task.stream(), max_depth));
  }
  return loaded;
}

/// Plans items that share one builder. Each needs the one before it and none is a checkpoint, so a
/// run goes through all of them, in order, or through none.
class VolumePlan {
 public:
  using Step = void (VolumeBuilder::*)(const Stream&, std::span<const PlacedSamples>);

  VolumePlan(Planner& planner, const IntegrateOptions& options)
      : planner_(planner),
        batch_(options.batch),
        max_depth_(options.max_depth.value_or(INFINITY)),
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
      last_ = {planner_.add_record(
          work, [builder = builder_, max_depth = max_depth_, batch, steps](Task& task) {
            const std::vector<PlacedSamples> loaded = load_batch(task, batch, max_depth);
            for (const Step step : steps) std::invoke(step, *builder, task.stream(), loaded);
            return Record();
          })};
    }
  }

  // Its item only hands the volume on, so a benchmark times neither it nor a download.
  Ports finish() {
    // A guess: surfaces that fill two images, with about a voxel for each pixel.
    const std::size_t bytes = 2 * largest_pixels_ * sizeof(Voxel);
    const auto blocks = planner_.add({.phase = "finish",
                                      .needs = last_,
                                      .key = Key().add(largest_pixels_),
                                      .bytes = bytes,
                                      .effort = 0.01,
                                      .only_checks = true},
                                     [builder = builder_](Task& task) {
                                       VoxelBlocks volume = builder->finish(task.stream());
                                       task.count("blocks", volume.keys.width());
                                       return volume;
                                     });
    return {{"volume", Volume{blocks, bytes, largest_pixels_}}};
  }

 private:
  Planner& planner_;
  std::size_t batch_;
  double max_depth_;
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
    return {work, sequence.shape.count(), [=](Task& task) -> std::optional<DepthImage> {
              const auto [world_from_camera, is_known] = task.get_in_place(pose).value();
              task.count("frames", is_known ? 1 : 0);
              if (!is_known) return std::nullopt;
              return DepthImage{camera.pinhole, world_from_camera, task.get(frame.depth).depth,
                                camera.units_per_metre,
                                frame.color ? task.get(frame.color) : Photo()};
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
  static Source source_of(const Model& model, int view, Pending<DepthMap> depth,
                          Pending<Photo> photo) {
    Work work{.name = model.views[view].name, .needs = {depth}, .key = model.key_of(view)};
    if (photo) work.needs.push_back(photo);
    const Camera& camera = model.camera_of(view);
    const Rigid3d world_from_camera = model.views[view].camera_from_world.inverse();
    return {work, camera.pixel_count(), [=](Task& task) {
              const DepthMap map = task.get(depth);
              return DepthImage{camera.pinhole(map.depth.width(), map.depth.height()),
                                world_from_camera,
                                map.depth,
                                1,
                                photo ? task.get(photo) : Photo(),
                                map.confidence};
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
