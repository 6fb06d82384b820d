#include <fmt/format.h>

#include "epiloom/bundle_adjuster.hpp"
#include "epiloom/pipeline.hpp"
#include "steps.hpp"

namespace epiloom {
namespace {

using adjusting::Flags;

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.values().begin(), array.values().end()};
}

Json describe(const ResidualSummary& residuals) {
  return {{"observations", residuals.observations},
          {"rms_px", residuals.rms_px},
          {"max_px", residuals.max_px}};
}

/// The figures that both `run.json` and the report hold.
Json figures_of(const Adjustment& result) {
  return {{"converged", result.reason == StopReason::converged ? 1 : 0},
          {"iterations", result.iterations.size() - 1},
          {"initial_cost", result.iterations.front().cost},
          {"final_cost", result.final_cost},
          {"rms_px", result.residuals.rms_px},
          {"mean_camera_shift", result.movement.mean_distance},
          {"max_camera_shift", result.movement.max_distance},
          {"max_camera_turn_deg", result.movement.max_angle_deg},
          {"unconstrained_images", result.unconstrained_images.size()},
          {"unconstrained_cameras", result.unconstrained_cameras.size()},
          {"removed_observations", result.removed_observations.size()},
          {"removed_points", result.removed_points.size()}};
}

/// Images, cameras and points go by their ids in a COLMAP model, and else by their indices.
Json make_report(const Adjustment& result, const Model* model) {
  const auto id = [&](auto list, std::size_t index) -> std::uint64_t {
    return model != nullptr ? (model->*list)[index].id : index;
  };
  const auto ids = [&](auto list, const auto& indices) {
    Json named = Json::array();
    for (const std::size_t index : indices) named.push_back(id(list, index));
    return named;
  };
  const auto errors = [&](const std::vector<PointError>& points) {
    Json listed = Json::array();
    for (const auto& [point, error] : points) {
      listed.push_back(
          {{"point", id(&Model::points, point)}, {"error", {error.x(), error.y(), error.z()}}});
    }
    return listed;
  };
  Json iterations = Json::array();
  for (const auto& [cost, seconds, linear_steps] : result.iterations) {
    iterations.push_back({{"cost", cost}, {"seconds", seconds}, {"linear_steps", linear_steps}});
  }
  Json images = Json::array();
  for (std::size_t i = 0; i < result.residuals_by_image.size(); ++i) {
    Json& image = images.emplace_back(Json{{"image", id(&Model::views, i)}});
    if (model != nullptr) image["name"] = model->views[i].name;
    image.update(describe(result.residuals_by_image[i]));
  }
  return {{"stop_reason", to_string(result.reason)},
          {"summary", figures_of(result)},
          {"iterations", iterations},
          {"images", images},
          {"unconstrained_images", ids(&Model::views, result.unconstrained_images)},
          {"unconstrained_cameras", ids(&Model::cameras, result.unconstrained_cameras)},
          {"control_errors", errors(result.control_errors)},
          {"check_errors", errors(result.check_errors)},
          {"removed_points", ids(&Model::points, result.removed_points)}};
}

void announce(Task& task, const Adjustment& result) {
  const Json figures = figures_of(result);
  for (const auto& figure : figures.items()) task.count(figure.key(), figure.value());
  for (const Iteration& iteration : result.iterations) {
    task.record_cost({iteration.seconds, iteration.cost});
  }
  if (result.reason != StopReason::converged) {
    task.warn(
        fmt::format("the adjustment stopped before it converged: {}", to_string(result.reason)));
  }
  if (!result.unconstrained_images.empty() || !result.unconstrained_cameras.empty()) {
    task.warn(fmt::format(
        "too few observations to refine {} of the images and {} of the cameras; they are unchanged",
        result.unconstrained_images.size(), result.unconstrained_cameras.size()));
  }
}

/// Adds to the `earlier` flags; the indices count the observations that those left.
Flags with_removed(Flags earlier, const std::vector<std::uint32_t>& indices, std::size_t count) {
  if (indices.empty()) return earlier;
  earlier.resize(count);
  auto next = indices.begin();
  std::uint32_t index = 0;
  for (std::uint8_t& flag : earlier) {
    if (flag || next == indices.end() || index++ != *next) continue;
    flag = 1;
    ++next;
  }
  return earlier;
}

}  // namespace

std::string_view to_string(StopReason reason) {
  constexpr std::array kNames{"converged", "max_iterations", "no_progress", "invalid_start"};
  return kNames.at(static_cast<std::size_t>(reason));
}

BundleState BundleUpdate::state() const {
  return {to_vector(cameras), to_vector(sensors_from_rigs), to_vector(captures), to_vector(points)};
}

Ports BundleAdjuster::plan(Planner& planner, const Ports& inputs) const {
  const auto& input = port<Bundle>(inputs, "bundle");
  Work work{.phase = "adjust",
            .key = input.key,
            .bytes = input.problem->start.points.size() * sizeof(Vec3d)};
  if (input.update) work.needs = {input.update};

  Bundle output = input;
  output.update = planner.add(work, [this, input](Task& task) {
    Flags removed;
    std::optional<BundleProblem> adjusted_before;
    if (input.update) {
      const BundleUpdate earlier = task.get_in_place(input.update);
      removed = to_vector(earlier.removed);
      adjusted_before = adjusting::without(*input.problem, removed);
      adjusted_before->start = earlier.state();
    }
    const Adjustment result =
        run(task.stream(), adjusted_before ? *adjusted_before : *input.problem);
    announce(task, result);

    const Stream host(task.stream().device(), Backend::cpu);
    const auto hold = [&]<class List>(const List& list) {
      return Array<typename List::value_type>::copy_of(host, list);
    };
    return BundleUpdate{hold(result.state.cameras),
                        hold(result.state.sensors_from_rigs),
                        hold(result.state.captures),
                        hold(result.state.points),
                        hold(with_removed(removed, result.removed_observations,
                                          input.problem->observations.size())),
                        hold(to_text(make_report(result, input.model.get())))};
  });
  return {{"bundle", output}};
}

}  // namespace epiloom
