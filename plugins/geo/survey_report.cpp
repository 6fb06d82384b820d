#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "epiloom/pipeline.hpp"
#include "epiloom/projection.hpp"
#include "placement.hpp"
#include "survey.hpp"

namespace epiloom::geo {
namespace {

constexpr double kSuspiciousPx = 5;

/// The errors of one kind of position, in metres.
class Errors {
 public:
  explicit Errors(const Survey& survey) : metres_per_unit_(survey.metres_per_unit) {}

  /// An unknown height has none, which is written as null.
  Json add(const Vec3d& found, const Vec3d& surveyed) {
    const Vec3d error = (found - surveyed) * metres_per_unit_;
    squares_ += error.array().isNaN().select(0, error.cwiseAbs2());
    counts_ += error.array().isFinite().matrix().cast<double>();
    return {error.x(), error.y(), error.z()};
  }
  void summarize(const std::string& kind, Task& task, Json& report) const {
    if (counts_.x() == 0) return;
    const Vec3d rms = squares_.cwiseQuotient(counts_).cwiseSqrt();
    report["rms_error_m"][kind] = {rms.x(), rms.y(), rms.z()};
    task.count(kind + "_rms_horizontal_m", rms.head<2>().norm());
    if (counts_.z() > 0) task.count(kind + "_rms_vertical_m", rms.z());
  }

 private:
  double metres_per_unit_;
  Vec3d squares_ = Vec3d::Zero();
  Vec3d counts_ = Vec3d::Zero();
};

double largest_residual_px(const Survey::Point& point, const BundleProblem& problem,
                           const BundleState& state, const Vec3d& position) {
  double largest = 0;
  for (const Observation& seen : point.sightings) {
    const BundleImage& image = problem.images[seen.image];
    const Camera& camera = state.cameras[image.camera];
    const Vec2d pixel =
        project(camera.model, camera.parameters.data(), pose_of(image, state) * position);
    largest = std::max(largest, (pixel - Vec2d(seen.x_px, seen.y_px)).norm());
  }
  return largest;
}

Json report_on(Task& task, const Bundle& bundle, const Survey& survey) {
  Json report{{"version", 1}, {"coordinate_system", nullptr}};
  if (survey.system.empty()) return report;
  report.update(
      {{"coordinate_system", survey.system}, {"metres_per_unit", survey.metres_per_unit}});
  const BundleProblem& problem = *bundle.problem;
  const BundleState state = task.get(bundle.update).state();
  std::map<std::string, Errors> errors;
  const auto error_of = [&](const char* kind, const Vec3d& found, const Vec3d& surveyed) {
    return errors.try_emplace(kind, survey).first->second.add(found, surveyed);
  };
  for (const Survey::Point& point : survey.points) {
    const char* role = point.is_check ? "check" : "control";
    Json row{{"label", point.label}, {"role", role}, {"photos", point.sightings.size()}};
    if (const auto found = intersect(point.sightings, problem.images, state)) {
      const double residual_px = largest_residual_px(point, problem, state, *found);
      row.update({{"error_m", error_of(role, *found, point.position)},
                  {"largest_residual_px", residual_px}});
      if (residual_px > kSuspiciousPx) {
        task.warn(
            fmt::format("the marks of {} disagree by up to {:.0f} px", point.label, residual_px));
      }
    }
    report["points"].push_back(row);
  }
  for (const Survey::Photo& photo : survey.photos) {
    const Vec3d centre = pose_of(problem.images[photo.view], state).inverse().translation;
    report["photos"].push_back({{"name", bundle.model->views[photo.view].name},
                                {"error_m", error_of("photo", centre, photo.position)}});
  }
  for (const auto& [kind, of_kind] : errors) of_kind.summarize(kind, task, report);
  return report;
}

class WriteSurveyReport final : public Stage {
 public:
  struct Options {
    fs::path path;

    static auto fields() {
      return std::tuple{Field{"path", &Options::path, "The JSON file.", Affects::plan_only}};
    }
  };

  explicit WriteSurveyReport(Options options) : path_(std::move(options.path)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Bundle>("bundle"), Port::of<Survey>("survey")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& bundle = port<Bundle>(inputs, "bundle");
    const auto& survey = port<Survey>(inputs, "survey");
    if (!bundle.update) throw InputError("its input has not been adjusted");
    planner.add_file({.needs = {bundle.update}, .key = survey.key}, path_,
                     [bundle, survey](Task& task, OutputFile& file) {
                       file.write(to_text(report_on(task, bundle, survey)));
                     });
    return {};
  }

 private:
  fs::path path_;
};

}  // namespace

void register_survey_report(Registrar& registrar) {
  registrar.add<WriteSurveyReport>(
      "write_survey_report", RunsOn::cpu,
      "Writes the map, and the error of each surveyed point and photo.");
}

}  // namespace epiloom::geo
