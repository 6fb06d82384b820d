#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "placement.hpp"
#include "survey.hpp"

namespace epiloom::geo {
namespace {

constexpr double kHuberWidth = 3;  // Standard deviations.

/// A survey's photos and control points, with where the model has them.
struct Anchors {
  Anchors(Planner& planner, const Survey& survey, const BundleProblem& problem) {
    for (const BundleImage& image : problem.images) {
      const Rigid3d pose = pose_of(image, problem.start).inverse();
      down += pose.rotation * Vec3d(0, 1, 1) / double(problem.images.size());
    }
    for (const Survey::Photo& photo : survey.photos) {
      photos.push_back({pose_of(problem.images[photo.view], problem.start).inverse().translation,
                        photo.position});
    }
    for (const Survey::Point& point : survey.points) {
      const std::optional<Vec3d> found = intersect(point.sightings, problem.images, problem.start);
      if (!found) {
        planner.warn(
            fmt::format("{}: left out {}, which must be marked in two photos from different places",
                        survey.points_file, point.label));
      } else if (!point.is_check) {
        points.push_back({*found, point.position});
        controls.push_back(&point);
      }
    }
  }

  Vec3d down = Vec3d::Zero();
  std::vector<Anchor> photos;
  std::vector<Anchor> points;
  std::vector<const Survey::Point*> controls;  ///< In step with `points`.
};

/// From where the fit puts the anchors to where they are said to be.
Vec3d offset_of(const std::vector<Anchor>& anchors, const Similarity& map_from_model) {
  std::vector<Vec3d> offsets;
  offsets.reserve(anchors.size());
  for (const Anchor& anchor : anchors)
    offsets.emplace_back(anchor.on_map - map_from_model * anchor.in_model);
  return median_of(offsets);
}

/// Control points decide if they can. They take the heights that they lack from the photos' fit.
Fit choose_fit(const Anchors& anchors, const Fit& by_photos, const Survey& survey) {
  std::vector<Anchor> points = anchors.points;
  Fit shifted = by_photos;
  if (by_photos.fault.empty()) {
    shifted.map_from_model.motion.translation += offset_of(points, by_photos.map_from_model);
    for (auto& [in_model, on_map] : points) {
      if (std::isnan(on_map.z())) on_map.z() = (shifted.map_from_model * in_model).z();
    }
  }
  Fit by_points = fit_anchors(points, anchors.down);
  if (by_points.contradicts) throw InputError(survey.points_file + ": " + by_points.fault);
  if (by_points.fault.empty()) return by_points;
  if (!by_photos.fault.empty() && !survey.points_file.empty()) {
    throw InputError(survey.points_file +
                     ": the control points do not place the model: " + by_points.fault);
  }
  return shifted;
}

class Georeference final : public Stage {
 public:
  struct Options {
    double control_accuracy = 0.02;

    static auto fields() {
      return std::tuple{Field{"control_accuracy", &Options::control_accuracy, 1e-5, 1e3,
                              "Of the control points, in metres."}};
    }
  };

  explicit Georeference(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<Bundle>("bundle"), Port::of<Survey>("survey")},
            .outputs = {Port::of<Bundle>("bundle"), Port::of<Survey>("survey")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    Bundle bundle = port<Bundle>(inputs, "bundle");
    const auto& survey = port<Survey>(inputs, "survey");
    if (bundle.update) throw InputError("it must come before the adjuster");
    const Anchors anchors(planner, survey, *bundle.problem);
    const Fit by_photos = fit_anchors(anchors.photos, anchors.down);
    if (!survey.photos_file.empty() && !by_photos.fault.empty() &&
        (by_photos.contradicts || survey.points_file.empty())) {
      throw InputError(survey.photos_file + ": " + by_photos.fault);
    }
    if (!by_photos.fault.empty() && !survey.photos.empty()) {
      planner.warn("left out the photos' positions: " + (by_photos.contradicts
                                                             ? "they are too coarse for this scene"
                                                             : by_photos.fault));
    }
    const Fit fit = choose_fit(anchors, by_photos, survey);
    if (!fit.fault.empty()) {
      planner.note(
          "without usable GPS or control points, the results have no scale and no place on a map");
      return {{"bundle", bundle}, {"survey", Survey()}};
    }

    const auto problem = std::make_shared<BundleProblem>(*bundle.problem);
    fit.map_from_model.apply_to(problem->start);
    if (by_photos.fault.empty()) add_positions(planner, survey, anchors, by_photos, fit, *problem);
    add_controls(survey, anchors, fit, *problem);
    planner.note("the results are in " + survey.system);
    bundle.problem = problem;
    bundle.key.add(survey.key).add(options_.control_accuracy);
    return {{"bundle", bundle}, {"survey", survey}};
  }

 private:
  /// An unknown height stays near where the fit has it, which keeps the model from tilting.
  static PositionPrior prior_at(int index, const Anchor& anchor, Vec2d accuracy, const Fit& fit) {
    Vec3d position = anchor.on_map;
    if (std::isnan(position.z())) {
      position.z() = (fit.map_from_model * anchor.in_model).z();
      accuracy.y() = std::max(accuracy.y(), 0.1 * fit.spread);
    }
    const Vec3d weights =
        Vec3d(accuracy.x(), accuracy.x(), accuracy.y()).cwiseAbs2().cwiseInverse();
    return {index, position, weights.asDiagonal(), kHuberWidth};
  }

  static void add_positions(Planner& planner, const Survey& survey, const Anchors& anchors,
                            const Fit& by_photos, const Fit& fit, BundleProblem& problem) {
    // A receiver's bias, or another datum for heights, must not pull against control points.
    const Vec3d bias =
        anchors.points.empty() ? Vec3d::Zero() : offset_of(anchors.photos, fit.map_from_model);
    for (std::size_t i = 0; i < anchors.photos.size(); ++i) {
      if (by_photos.strays[i]) continue;
      const Survey::Photo& photo = survey.photos[i];
      problem.centre_priors.push_back(prior_at(photo.view,
                                               {anchors.photos[i].in_model, photo.position - bias},
                                               photo.accuracy_m / survey.metres_per_unit, fit));
    }
    if (const auto strays = std::ranges::count(by_photos.strays, true); strays > 0) {
      planner.warn(fmt::format(
          "left out the positions of {} photos, which are far from their poses", strays));
    }
  }

  void add_controls(const Survey& survey, const Anchors& anchors, const Fit& fit,
                    BundleProblem& problem) const {
    const Vec2d accuracy = Vec2d::Constant(options_.control_accuracy / survey.metres_per_unit);
    for (std::size_t i = 0; i < anchors.points.size(); ++i) {
      const auto index = static_cast<int>(problem.start.points.size());
      problem.start.points.push_back(fit.map_from_model * anchors.points[i].in_model);
      problem.control_points.push_back(prior_at(index, anchors.points[i], accuracy, fit));
      for (const Observation& seen : anchors.controls[i]->sightings) {
        problem.observations.emplace_back(seen).point = index;
      }
    }
  }

  Options options_;
};

}  // namespace
}  // namespace epiloom::geo

EPILOOM_PLUGIN(registrar) {
  using namespace epiloom::geo;
  register_read_survey(registrar);
  registrar.add<Georeference>("georeference", epiloom::RunsOn::cpu,
                              "Moves a problem onto a survey's map, and ties it to the survey.");
  register_survey_report(registrar);
}
