#include "trial.hpp"

#include <fmt/format.h>

#include "epiloom/error.hpp"

namespace epiloom::benchmarking {
namespace {

constexpr double kLongRunSeconds = 2;
constexpr const char* kCostMetric = "final_cost";

/// Does the work for a row that has not failed yet. What it throws becomes the row's error.
void attempt(Trial::Row& row, const std::function<void()>& work) {
  if (!row.error.empty()) return;
  try {
    work();
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    row.error = error.what();
    row.runs.clear();
    row.contender.reset();
  }
}

/// What a row's time covers.
const char* clock_of(const Alternative& alternative, Backend backend) {
  if (!alternative.scratch.empty()) return "program";
  if (!alternative.placement) return "pipeline";
  const bool stays = alternative.placement == DataPlace::device && backend == Backend::cuda;
  return stays ? "device" : "host-to-host";
}

Json identify(const Alternative& alternative, const Pipeline::Step& step, Backend backend) {
  Json identity{{"type", step.type.name},
                {"device", to_string(backend)},
                {"clock", clock_of(alternative, backend)},
                {"options", step.options}};
  if (const auto placement = alternative.placement) {
    identity["data"] = kDataPlaceNames[static_cast<std::size_t>(*placement)];
  }
  if (alternative.scratch.empty()) return identity;
  identity["type"] = "exec";
  if (!alternative.backend) identity["device"] = "outside";
  return identity;
}

void require_gpu(const Alternative& alternative, const StageType& type, const Device& device) {
  if (!type.runs_on_cuda() && alternative.scratch.empty()) {
    throw InputError(type.name + " has no CUDA back end in this build");
  }
  if (device.backend() == Backend::cuda) return;
  const std::string reason = device.fallback_reason();
  throw InputError("no GPU: " + (reason.empty() ? "--device is cpu" : reason));
}

/// Infinity, for a goal that a run missed, becomes null.
Json spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  const auto number = [](double value) { return std::isfinite(value) ? Json(value) : Json(); };
  return {{"median", number((values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2)},
          {"min", number(values.front())},
          {"max", number(values.back())}};
}

double seconds_to_reach(const StageStatus& run, double cost) {
  const auto reached = std::ranges::find_if(
      run.convergence, [&](const CostSample& sample) { return sample.cost <= cost; });
  return reached == run.convergence.end() ? INFINITY : reached->seconds;
}

std::optional<double> lowest_cost(const std::vector<Trial::Row>& rows) {
  std::optional<double> lowest;
  for (const Trial::Row& row : rows) {
    for (const StageStatus& run : row.runs) {
      const auto cost = run.metrics.find(kCostMetric);
      if (cost != run.metrics.end()) lowest = std::min(cost->second, lowest.value_or(INFINITY));
    }
  }
  return lowest;
}

/// The scores, and those of the stage's own metrics that the benchmark judges by.
Json accuracy_of(std::map<std::string, double> scores, const std::map<std::string, double>& metrics,
                 const Json& judged) {
  for (const auto& metric : metrics) {
    if (judged.contains(metric.first)) scores.insert(metric);
  }
  std::erase_if(scores, [](const auto& score) { return !std::isfinite(score.second); });
  return scores;
}

Json describe(const Trial::Row& row, const Config& config, std::optional<double> best_cost) {
  Json result = row.identity;
  if (!row.error.empty()) {
    result["error"] = row.error;
    return result;
  }
  const auto over_runs = [&](const auto& figure) {
    std::vector<double> values;
    for (const StageStatus& run : row.runs) values.push_back(std::invoke(figure, run));
    return values;
  };
  const auto peak = [&](std::size_t StageStatus::*bytes) {
    return std::ranges::max(row.runs, {}, bytes).*bytes;
  };
  const StageStatus& last = row.runs.back();
  std::map<std::string, double> metrics = last.metrics;
  metrics.insert(row.assessment.own_metrics.begin(), row.assessment.own_metrics.end());
  result.update({{"seconds", spread_of(over_runs(&StageStatus::seconds))},
                 {"seconds_by_repeat", over_runs(&StageStatus::seconds)},
                 {"peak_host_bytes", peak(&StageStatus::peak_host_bytes)},
                 {"peak_device_bytes", peak(&StageStatus::peak_device_bytes)},
                 {"metrics", metrics},
                 {"warnings", row.warnings}});
  const Json accuracy = accuracy_of(row.assessment.scores, metrics, config.accuracy);
  if (!accuracy.empty()) result["accuracy"] = accuracy;
  if (const auto count = metrics.find(config.per); count != metrics.end()) {
    result["seconds_each"] =
        spread_of(over_runs([&](const StageStatus& run) { return run.seconds / count->second; }));
  }
  if (!best_cost || last.convergence.empty()) return result;
  for (const auto& [name, factor] : {std::pair("1%", 1.01), std::pair("0.1%", 1.001)}) {
    const double goal = factor * *best_cost;
    result["seconds_to_within"][name] =
        spread_of(over_runs([&](const StageStatus& run) { return seconds_to_reach(run, goal); }));
  }
  for (const auto& [seconds, cost] : last.convergence) {
    result["convergence"].push_back({{"seconds", seconds}, {"cost", cost}});
  }
  return result;
}

}  // namespace

Trial::Trial(const Config& config, const Input& input, const Registry& registry,
             const Device& chosen, const Device& cpu, Observer& observer)
    : config_(config),
      observer_(observer),
      held_(registry, chosen.backend() == Backend::cuda ? chosen : cpu, observer),
      lone_(config.stage, held_) {
  for (const Alternative& alternative : config.alternatives) {
    const Pipeline pipeline = config.pipeline_of(alternative, input, registry);
    if (!alternative.has_own_stages) held_.hold(independent_part(pipeline, config.stage));
    const Pipeline::Step& step = step_of(pipeline, config.stage);
    const Backend backend =
        alternative.backend.value_or(step.type.runs_on_cuda() ? chosen.backend() : Backend::cpu);
    Row& row = rows_.emplace_back(Row{alternative, identify(alternative, step, backend)});
    attempt(row, [&] {
      if (backend == Backend::cuda) require_gpu(alternative, step.type, chosen);
      row.contender = std::make_unique<Contender>(config, alternative, pipeline, registry,
                                                  backend == Backend::cuda ? chosen : cpu, held_);
      if (!alternative.scratch.empty()) row.identity["programs"] = row.contender->programs();
    });
  }
}

Trial::Result Trial::run(std::optional<double> best_cost) {
  // Taking turns spreads the machine's drift over all of them.
  for (int round = -config_.warmups; round < config_.repeats; ++round) {
    for (Row& row : rows_) {
      attempt(row, [&] {
        const JobStatus status = row.contender->run_timed(lone_);
        if (round >= 0) row.runs.push_back(status.stages.front());
        row.warnings = status.warnings;
        if (const double seconds = status.stages.front().seconds; seconds > kLongRunSeconds) {
          observer_.note(fmt::format("{}: {:.1f} s", row.alternative.name, seconds));
        }
      });
    }
  }
  Result result{Json::object(), Json::object()};
  for (Row& row : rows_) {
    attempt(row, [&] {
      row.assessment = row.contender->assess();
      row.contender.reset();
      result.previews[row.alternative.name] = std::move(row.assessment.previews);
      for (const std::string& warning : row.assessment.warnings) {
        if (std::ranges::count(row.warnings, warning) == 0) row.warnings.push_back(warning);
      }
    });
  }

  if (!best_cost) best_cost = lowest_cost(rows_);
  if (best_cost) result.report["best_cost"] = *best_cost;
  for (const Row& row : rows_) {
    result.report["alternatives"][row.alternative.name] = describe(row, config_, best_cost);
  }
  return result;
}

}  // namespace epiloom::benchmarking
