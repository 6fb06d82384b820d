#include "estimate.hpp"

namespace epiloom::bundle {
namespace {

template <class T>
int count_of(const std::vector<T>& values) {
  return static_cast<int>(values.size());
}

template <class From, class To, class Convert>
void upload_converted(const Stream& stream, const std::vector<From>& values, const List<To>& list,
                      Convert convert) {
  std::vector<To> converted(values.size());
  std::ranges::transform(values, converted.begin(), convert);
  stream.upload(std::as_bytes(std::span(converted)), std::as_writable_bytes(list.span()).data());
}

}  // namespace

Estimate::Estimate(const Stream& stream, const BundleProblem& problem, const Layout& layout)
    : captures(stream, count_of(problem.start.captures)),
      sensors(stream, count_of(problem.start.sensors_from_rigs)),
      lenses(stream, count_of(problem.start.cameras)),
      points(stream, count_of(problem.start.points)),
      exact(stream, count_of(problem.images)),
      radial(stream, count_of(problem.images)),
      priors(stream, problem.centre_priors.empty() ? 0 : count_of(problem.images)),
      pose_maps(stream, layout.has_rigs ? kLinksPerImage * count_of(problem.images) : 0) {}

void Estimate::upload_cameras(const Stream& stream, const BundleState& state) const {
  upload_converted(stream, state.captures, captures, [](const Capture& capture) {
    return CaptureState{to_placement(capture.rig_from_world), capture.velocity};
  });
  upload_converted(stream, state.sensors_from_rigs, sensors, to_placement);
  upload_converted(stream, state.cameras, lenses, [](const Camera& camera) {
    LensState lens{.model = camera.model, .height = camera.height};
    std::copy_n(camera.parameters.begin(), info(camera.model).parameter_count, lens.parameters);
    return lens;
  });
}

BundleState Estimate::download(const Stream& stream, const SolverTask& task,
                               const Structure& structure) const {
  const BundleState& start = task.problem.start;
  BundleState state{start.cameras, start.sensors_from_rigs, start.captures};
  const std::vector<LensState> solved_lenses = lenses.download(stream);
  for (std::size_t i = 0; i < solved_lenses.size(); ++i) {
    std::copy_n(solved_lenses[i].parameters, info(state.cameras[i].model).parameter_count,
                state.cameras[i].parameters.begin());
  }
  const std::vector<Placement<double>> solved_sensors = sensors.download(stream);
  for (std::size_t i = 0; i < solved_sensors.size(); ++i) {
    if (task.unknowns.sensors[i] != 0) state.sensors_from_rigs[i] = to_pose(solved_sensors[i]);
  }
  const std::vector<CaptureState> solved_captures = captures.download(stream);
  for (std::size_t i = 0; i < solved_captures.size(); ++i) {
    if (task.unknowns.poses[i] != 0)
      state.captures[i].rig_from_world = to_pose(solved_captures[i].placement);
    state.captures[i].velocity = solved_captures[i].velocity;
  }
  const List<Vec3d> in_order(stream, points.size());
  launch_items(stream, points.size(),
               ReorderPoints{structure.original_points, true, points, in_order});
  state.points = in_order.download(stream);
  return state;
}

List<int> upload_points(const Stream& stream, const SolverTask& task, const Structure& structure,
                        const Estimate& estimate) {
  const std::vector<PositionPrior>& controls = task.problem.control_points;
  const std::vector<std::uint8_t>& free = task.unknowns.points;
  std::vector<int> given(controls.empty() && free.empty() ? 0 : estimate.points.size(),
                         PointRole::kFree);
  // The prior of a fixed point is a constant, and is left out of the cost.
  for (int i = 0; i < count_of(controls); ++i) given[controls[i].index] = i;
  for (std::size_t i = 0; i < free.size(); ++i) {
    if (free[i] == 0) given[i] = PointRole::kFixed;
  }
  List<int> roles(stream, count_of(given));
  launch_items(
      stream, estimate.points.size(),
      ReorderPoints{structure.original_points, false, Borrowed(stream, task.problem.start.points),
                    estimate.points, Borrowed(stream, given), roles});
  return roles;
}

Vec3d local_origin(const BundleState& state) {
  Vec3d sum = Vec3d::Zero();
  for (const Capture& capture : state.captures) sum += capture.rig_from_world.inverse().translation;
  return sum / double(state.captures.size());
}

}  // namespace epiloom::bundle
