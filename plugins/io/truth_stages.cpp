#include <fmt/format.h>

#include "epiloom/collections.hpp"
#include "epiloom/registration.hpp"
#include "epiloom/rgbd.hpp"
#include "epiloom/stereo_collections.hpp"
#include "epiloom/transform_text.hpp"
#include "field_reader.hpp"
#include "stages.hpp"
#include "stereo_folder.hpp"
#include "truth_files.hpp"

namespace epiloom::io {
namespace {

constexpr double kKittiUnitsPerPixel = 256;
constexpr double kPoseReachSeconds = 0.01;

class TruthReader : public Stage {
 public:
  struct Options {
    fs::path path;

    static auto fields() {
      return std::tuple{Field{"path", &Options::path,
                              "The input's folder, which may have no truth.", Affects::plan_only}};
    }
  };

  explicit TruthReader(Options options) : folder_(std::move(options.path)) {}

 protected:
  fs::path in_folder(const fs::path& name) const {
    if (!fs::is_directory(folder_))
      throw InputError(folder_.string() + ": there is no such folder");
    return folder_ / name;
  }
  void note_none(Planner& planner, std::string_view expected) const {
    planner.note(fmt::format("no truth: {} has no {}", folder_.string(), expected));
  }

 private:
  fs::path folder_;
};

class ReadTrueDisparity final : public TruthReader {
 public:
  using TruthReader::TruthReader;
  static Interface interface() {
    return {.inputs = {Port::of<StereoPairs>("pairs")},
            .outputs = {Port::of<DisparityMaps>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    DisparityMaps truth;
    bool has_any = false;
    for (const StereoPairs::Frame& frame : port<StereoPairs>(inputs, "pairs").frames) {
      const fs::path path = find_true_map(in_folder(path_for_frame("truth", frame.name)));
      truth.maps.push_back(path.empty() ? Pending<DisparityMap>() : add_map(planner, frame, path));
      has_any |= !path.empty();
    }
    if (!has_any) note_none(planner, "truth.png or truth.pfm, nor such maps in truth/");
    return {{"truth", truth}};
  }

 private:
  static Pending<DisparityMap> add_map(Planner& planner, const StereoPairs::Frame& frame,
                                       const fs::path& path) {
    const Work work{
        "read", frame.name, {}, planner.inspect(path), frame.shape.count() * sizeof(float)};
    return planner.add(work, [path, shape = frame.shape](Task& task) {
      const Image<float> map = read_true_map(task.stream(), path, kKittiUnitsPerPixel);
      if (map.shape() != shape) {
        throw InputError(fmt::format("{} is {}x{}, but its images are {}x{}", path.string(),
                                     map.width(), map.height(), shape.width, shape.height));
      }
      return DisparityMap{map};
    });
  }
};

class ReadTrueDepth final : public TruthReader {
 public:
  using TruthReader::TruthReader;
  static Interface interface() {
    return {.inputs = {Port::of<Scene>("scene")}, .outputs = {Port::of<DepthMaps>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const Model& model = *port<Scene>(inputs, "scene").model;
    const fs::path folder = in_folder(fs::is_directory(in_folder("truth")) ? "truth" : "reference");
    DepthMaps truth{std::vector<Pending<DepthMap>>(model.views.size())};
    bool has_any = false;
    for (int view = 0; view < model.view_count(); ++view) {
      const fs::path path = find_true_map(folder / model.views[view].name);
      if (path.empty()) continue;
      has_any = true;
      with_context(path.string(), [&] { model.camera_of(view).pinhole(); });  // Refuses distortion.
      const double scale = path.extension() == ".png" ? read_scale(planner, folder) : 1;
      const Work work{.phase = "read",
                      .name = model.views[view].name,
                      .key = planner.inspect(path).add(scale),
                      .bytes = model.camera_of(view).pixel_count() * DepthMap::kBytesPerPixel};
      truth.maps[view] = planner.add(work, [path, scale](Task& task) {
        return facing_camera(task.stream(), read_true_map(task.stream(), path, scale));
      });
    }
    if (!has_any) note_none(planner, "IMAGE.png or IMAGE.pfm in truth/ or reference/");
    return {{"truth", truth}};
  }

 private:
  static double read_scale(Planner& planner, const fs::path& folder) {
    planner.inspect(folder / "scale.txt");
    FieldReader reader(folder / "scale.txt");
    const double scale = reader.next_record() ? reader.number<double>() : 0;
    if (scale <= 0 || reader.next_record()) reader.fail("expected one number above 0");
    return scale;
  }

  /// The files have no normals.
  static DepthMap facing_camera(const Stream& stream, const Image<float>& depth) {
    DepthMap map{depth, {stream, {depth.width(), depth.height(), 3}}};
    for (int y = 0; y < depth.height(); ++y) {
      for (int x = 0; x < depth.width(); ++x) {
        float& z = map.depth.writable()(x, y);
        if (z < 0 || std::isinf(z)) z = 0;
        store_vector(map.normals.writable(), x, y, {0, 0, z > 0 ? -1.F : 0.F});
      }
    }
    return map;
  }
};

class ReadTrueTrajectory final : public TruthReader {
 public:
  using TruthReader::TruthReader;
  static Interface interface() {
    return {.inputs = {Port::of<RgbdSequence>("frames")},
            .outputs = {Port::of<Trajectory>("truth")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const fs::path path = in_folder("groundtruth.txt");
    const Key content = fs::exists(path) ? planner.inspect(path) : Key();
    const auto poses = fs::exists(path) ? read_tum_poses(path) : std::vector<TimedPose>();
    Trajectory truth;
    bool has_any = false;
    for (const RgbdSequence::Frame& frame : port<RgbdSequence>(inputs, "frames").frames) {
      const auto seconds = FieldReader(std::string_view()).to_number<double>(frame.name);
      const TimedPose* nearest = nearest_in_time(poses, seconds, kPoseReachSeconds);
      const FramePose pose = nearest ? FramePose{nearest->world_from_camera, true} : FramePose();
      truth.poses.push_back(planner.add({"read", frame.name, {}, content}, [pose](Task& task) {
        return Held<FramePose>::of(task, pose);
      }));
      has_any |= pose.is_known;
    }
    if (!has_any) note_none(planner, "groundtruth.txt with a pose at the time of a frame");
    return {{"truth", truth}};
  }
};

class ReadTrueAlignment final : public TruthReader {
 public:
  using TruthReader::TruthReader;
  static Interface interface() { return {.outputs = {Port::of<PendingAlignment>("truth")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const fs::path path = in_folder("T_target_source.txt");
    if (!fs::exists(path)) {
      note_none(planner, path.filename().string());
      return {{"truth", PendingAlignment()}};
    }
    const Work work{.phase = "read", .key = planner.inspect(path)};
    const std::string text = read_file(path);
    const Rigid3d pose = with_context(path, [&] { return parse_transform(text, Vec3d::Zero()); });
    const auto truth = planner.add(work, [pose](Task& task) {
      return Held<CloudAlignment>::of(task, {{pose, FitStatus::converged}});
    });
    return {{"truth", PendingAlignment{truth}}};
  }
};

}  // namespace

void register_truth_stages(Registrar& registrar) {
  registrar.add<ReadTrueDisparity>("read_true_disparity", RunsOn::cpu,
                                   "Reads truth.png or truth.pfm beside a pair, if it is there.");
  registrar.add<ReadTrueDepth>("read_true_depth", RunsOn::cpu,
                               "Reads the depth in a workspace's truth/ or reference/, if any.");
  registrar.add<ReadTrueTrajectory>("read_true_trajectory", RunsOn::cpu,
                                    "Reads a TUM RGB-D folder's groundtruth.txt, if it is there.");
  registrar.add<ReadTrueAlignment>("read_true_alignment", RunsOn::cpu,
                                   "Reads T_target_source.txt beside two clouds, if it is there.");
}

}  // namespace epiloom::io
