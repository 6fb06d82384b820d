#include "epiloom/error.hpp"
#include "epiloom/registration.hpp"
#include "epiloom/rgbd.hpp"
#include "stages.hpp"

namespace epiloom::metrics {
namespace {

double turn_deg(const Rigid3d& pose) {
  return pose.rotation.angularDistance(Rotation::Identity()) / radians(1);
}

struct PosePair {
  Rigid3d truth;
  Rigid3d estimate;
};

void count_absolute_errors(Task& task, const std::vector<PosePair>& poses) {
  Eigen::Matrix3Xd truth(3, poses.size());
  Eigen::Matrix3Xd estimate(3, poses.size());
  for (int i = 0; i < truth.cols(); ++i) {
    truth.col(i) = poses[i].truth.translation;
    estimate.col(i) = poses[i].estimate.translation;
  }
  const Eigen::Isometry3d fit(Eigen::umeyama(estimate, truth, false));
  double sum = 0;
  double largest = 0;
  for (const PosePair& pose : poses) {
    const double error = (fit * pose.estimate.translation - pose.truth.translation).norm();
    sum += error * error;
    largest = max(largest, error);
  }
  task.count("ate_rmse_m", std::sqrt(sum / double(poses.size())));
  task.count("ate_max_m", largest);
}

void count_relative_errors(Task& task, const std::vector<PosePair>& poses) {
  double shifts = 0;
  double turns = 0;
  for (std::size_t i = 1; i < poses.size(); ++i) {
    const Rigid3d error = (poses[i - 1].truth.inverse() * poses[i].truth).inverse() *
                          (poses[i - 1].estimate.inverse() * poses[i].estimate);
    shifts += error.translation.squaredNorm();
    turns += turn_deg(error) * turn_deg(error);
  }
  const auto steps = static_cast<double>(poses.size() - 1);
  task.count("rpe_translation_rmse_m", std::sqrt(shifts / steps));
  task.count("rpe_rotation_rmse_deg", std::sqrt(turns / steps));
}

class ScoreTrajectory final : public Stage {
 public:
  using Options = NoOptions;

  explicit ScoreTrajectory(const Options& /*options*/) {}
  static Interface interface() {
    return {.inputs = {Port::of<Trajectory>("truth"), Port::of<Trajectory>("trajectory")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& truths = port<Trajectory>(inputs, "truth").poses;
    const auto& estimates = port<Trajectory>(inputs, "trajectory").poses;
    if (truths.size() != estimates.size()) {
      throw InputError("the truth belongs to another sequence");
    }
    Work work{.phase = "score", .needs = {truths.begin(), truths.end()}};
    work.needs.insert(work.needs.end(), estimates.begin(), estimates.end());
    planner.add_measurement(work, [truths, estimates](Task& task) {
      double known = 0;
      std::vector<PosePair> poses;
      for (std::size_t i = 0; i < truths.size(); ++i) {
        const FramePose truth = task.get_in_place(truths[i]).value();
        const FramePose estimate = task.get_in_place(estimates[i]).value();
        if (!truth.is_known) continue;
        ++known;
        if (estimate.is_known)
          poses.push_back({truth.world_from_camera, estimate.world_from_camera});
      }
      if (known == 0) return;
      task.count("coverage", double(poses.size()) / known);
      if (poses.size() < 3) return;
      count_absolute_errors(task, poses);
      count_relative_errors(task, poses);
    });
    return {};
  }
};

class ScoreAlignment final : public Stage {
 public:
  using Options = NoOptions;

  explicit ScoreAlignment(const Options& /*options*/) {}
  static Interface interface() {
    return {
        .inputs = {Port::of<PendingAlignment>("truth"), Port::of<PendingAlignment>("alignment")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto truth = port<PendingAlignment>(inputs, "truth").result;
    const auto estimate = port<PendingAlignment>(inputs, "alignment").result;
    if (!truth) return {};
    planner.add_measurement({.phase = "score", .needs = {truth, estimate}}, [=](Task& task) {
      const Rigid3d error = task.get_in_place(truth).value().target_from_source.inverse() *
                            task.get_in_place(estimate).value().target_from_source;
      task.count("translation_error_m", error.translation.norm());
      task.count("rotation_error_deg", turn_deg(error));
    });
    return {};
  }
};

}  // namespace

void register_pose_scores(Registrar& registrar) {
  registrar.add<ScoreTrajectory>("score_trajectory", RunsOn::cpu,
                                 "Gives a trajectory's absolute and relative errors.");
  registrar.add<ScoreAlignment>("score_alignment", RunsOn::cpu,
                                "Gives an alignment's errors of translation and rotation.");
}

}  // namespace epiloom::metrics
