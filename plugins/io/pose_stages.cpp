#include <fmt/format.h>
#include <fmt/ranges.h>

#include "epiloom/error.hpp"
#include "epiloom/registration.hpp"
#include "epiloom/tracker.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

struct PoseFileOptions {
  fs::path path;

  static auto fields() {
    return std::tuple{Field{"path", &PoseFileOptions::path, "The file.", Affects::plan_only}};
  }
};

template <class Matrix>
std::vector<std::vector<double>> matrix_rows(const Matrix& matrix) {
  std::vector<std::vector<double>> rows;
  for (const auto& row : matrix.rowwise()) rows.emplace_back(row.begin(), row.end());
  return rows;
}

Eigen::Matrix4d to_matrix(const Rigid3d& pose) {
  Eigen::Matrix4d matrix = Eigen::Matrix4d::Identity();
  matrix.topRows<3>() << pose.rotation.normalized().toRotationMatrix(), pose.translation;
  return matrix;
}

Json describe_fit(const Alignment& fit) {
  return {{"status", to_string(fit.status)},
          {"iterations", fit.iterations},
          {"fitness", fit.fitness},
          {"rms", fit.rms},
          {"constraint", fit.constraint},
          {"target_from_source", matrix_rows(to_matrix(fit.target_from_source))},
          {"pivot", {fit.pivot.x(), fit.pivot.y(), fit.pivot.z()}},
          {"information", matrix_rows(fit.information)}};
}

/// A file with a line, which may be empty, for each frame.
template <class T, class Describe>
void add_frame_lines(Planner& planner, const fs::path& path, const RgbdSequence& sequence,
                     const std::vector<Pending<Held<T>>>& results, const Describe& line_for) {
  if (results.size() != sequence.frames.size())
    throw InputError("the poses belong to another sequence");
  Work work{.phase = "write", .needs = {results.begin(), results.end()}};
  for (const RgbdSequence::Frame& frame : sequence.frames) work.key.add(frame.name);
  planner.add_file(work, path, [sequence, results, line_for](Task& task, OutputFile& file) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      file.write(line_for(sequence.frames[i].name, task.get_in_place(results[i]).value()));
    }
  });
}

class WriteAlignment final : public Stage {
 public:
  using Options = PoseFileOptions;

  explicit WriteAlignment(Options options) : path_(std::move(options.path)) {}
  static Interface interface() { return {.inputs = {Port::of<PendingAlignment>("alignment")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto result = port<PendingAlignment>(inputs, "alignment").result;
    planner.add_file({"write", "matrix", {result}}, path_, [result](Task& task, OutputFile& file) {
      const Rigid3d pose = task.get_in_place(result).value().target_from_source;
      for (const auto& row : matrix_rows(to_matrix(pose)))
        file.write(fmt::format("{}\n", fmt::join(row, " ")));
    });
    planner.add_file({"write", "fit", {result}}, fs::path(path_).replace_extension(".json"),
                     [result](Task& task, OutputFile& file) {
                       const CloudAlignment found = task.get_in_place(result).value();
                       Json fit = describe_fit(found);
                       fit.update({{"voxel_size", found.voxel_size},
                                   {"max_distance", found.max_distance},
                                   {"estimated_normals", found.estimated_normals}});
                       file.write(fit.dump(2) + '\n');
                     });
    return {};
  }

 private:
  fs::path path_;
};

class WriteTrajectory final : public Stage {
 public:
  using Options = PoseFileOptions;

  explicit WriteTrajectory(Options options) : path_(std::move(options.path)) {}
  static Interface interface() {
    return {.inputs = {Port::of<RgbdSequence>("frames"), Port::of<Trajectory>("trajectory")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    add_frame_lines(planner, path_, port<RgbdSequence>(inputs, "frames"),
                    port<Trajectory>(inputs, "trajectory").poses,
                    [](const std::string& timestamp, const FramePose& pose) -> std::string {
                      if (!pose.is_known) return "";
                      const auto& [rotation, position] = pose.world_from_camera;
                      return fmt::format("{} {:.9f} {:.9f}\n", timestamp, fmt::join(position, " "),
                                         fmt::join(rotation.coeffs(), " "));
                    });
    return {};
  }

 private:
  fs::path path_;
};

class WriteFits final : public Stage {
 public:
  using Options = PoseFileOptions;

  explicit WriteFits(Options options) : path_(std::move(options.path)) {}
  static Interface interface() {
    return {.inputs = {Port::of<RgbdSequence>("frames"), Port::of<FrameFits>("fits")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    add_frame_lines(planner, path_, port<RgbdSequence>(inputs, "frames"),
                    port<FrameFits>(inputs, "fits").frames,
                    [](const std::string& timestamp, const TrackedFrame& frame) {
                      Json line{{"timestamp", timestamp},
                                {"lost", !frame.pose.is_known},
                                {"keyframe", frame.is_keyframe}};
                      line.update(describe_fit(frame.fit));
                      return line.dump() + '\n';
                    });
    return {};
  }

 private:
  fs::path path_;
};

}  // namespace

void register_pose_stages(Registrar& registrar) {
  registrar.add<WriteAlignment>("write_alignment", RunsOn::cpu,
                                "Writes a 4x4 transform, and its fit as JSON beside it.");
  registrar.add<WriteTrajectory>("write_trajectory", RunsOn::cpu,
                                 "Writes the known poses in TUM's format.");
  registrar.add<WriteFits>("write_fits", RunsOn::cpu, "Writes each frame's fit as a line of JSON.");
}

}  // namespace epiloom::io
