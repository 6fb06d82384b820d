#include <fmt/format.h>

#include "../pipeline_steps.hpp"
#include "config.hpp"
#include "epiloom/error.hpp"
#include "lone_stage.hpp"

namespace epiloom {
namespace {

using namespace benchmarking;

constexpr int kReportVersion = 1;
constexpr double kLongRunSeconds = 2;
constexpr const char* kCostMetric = "final_cost";

struct Contender {
  const Alternative& alternative;
  const Pipeline::Step& step;
  Backend backend;
  std::unique_ptr<Stage> stage;
  std::vector<StageStatus> runs;
  std::vector<std::string> warnings;
  std::string error;
  std::optional<PlacedRun> placed;

  JobStatus run_once(LoneStage& lone, const Device& device) {
    if (!alternative.placement) return lone.run(*stage, device, backend);
    if (!placed) placed.emplace(Stream(device, backend), *alternative.placement, lone.results());
    return placed->run(*stage, lone.inputs());
  }
};

Contender enter(const Alternative& alternative, const std::string& id, const Device& device) {
  const Pipeline::Step& step =
      *std::ranges::find(alternative.pipeline.steps, id, &Pipeline::Step::id);
  const Backend best = step.type.runs_on_cuda() ? device.backend() : Backend::cpu;
  Contender contender{alternative, step, alternative.backend.value_or(best)};
  if (contender.backend == Backend::cpu || best == Backend::cuda) return contender;
  const std::string reason = device.fallback_reason();
  contender.error = step.type.runs_on_cuda()
                        ? "no GPU: " + (reason.empty() ? "--device is cpu" : reason)
                        : step.type.name + " has no CUDA back end in this build";
  return contender;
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

std::optional<double> lowest_cost(const std::vector<Contender>& contenders) {
  std::optional<double> lowest;
  for (const Contender& contender : contenders) {
    for (const StageStatus& run : contender.runs) {
      const auto cost = run.metrics.find(kCostMetric);
      if (cost != run.metrics.end()) lowest = std::min(cost->second, lowest.value_or(INFINITY));
    }
  }
  return lowest;
}

Json describe(const Contender& contender, const std::string& per, std::optional<double> best_cost) {
  Json row{{"type", contender.step.type.name},
           {"device", to_string(contender.backend)},
           {"options", contender.step.options}};
  if (const auto placement = contender.alternative.placement) {
    row["data"] = kDataPlaceNames[static_cast<std::size_t>(*placement)];
  }
  if (!contender.error.empty()) {
    row["error"] = contender.error;
    return row;
  }
  const auto over_runs = [&](const auto& figure) {
    std::vector<double> values;
    for (const StageStatus& run : contender.runs) values.push_back(std::invoke(figure, run));
    return values;
  };
  const auto peak = [&](std::size_t StageStatus::*bytes) {
    return std::ranges::max(contender.runs, {}, bytes).*bytes;
  };
  const StageStatus& last = contender.runs.back();
  row.update({{"seconds", spread_of(over_runs(&StageStatus::seconds))},
              {"seconds_by_repeat", over_runs(&StageStatus::seconds)},
              {"peak_host_bytes", peak(&StageStatus::peak_host_bytes)},
              {"peak_device_bytes", peak(&StageStatus::peak_device_bytes)},
              {"metrics", last.metrics},
              {"warnings", contender.warnings}});
  if (const auto count = last.metrics.find(per); count != last.metrics.end()) {
    row["seconds_each"] =
        spread_of(over_runs([&](const StageStatus& run) { return run.seconds / count->second; }));
  }
  if (!best_cost || last.convergence.empty()) return row;
  for (const auto& [name, factor] : {std::pair("1%", 1.01), std::pair("0.1%", 1.001)}) {
    const double goal = factor * *best_cost;
    row["seconds_to_within"][name] =
        spread_of(over_runs([&](const StageStatus& run) { return seconds_to_reach(run, goal); }));
  }
  for (const auto& [seconds, cost] : last.convergence) {
    row["convergence"].push_back({{"seconds", seconds}, {"cost", cost}});
  }
  return row;
}

/// An earlier benchmark's report may be replaced; nothing else may.
void refuse_foreign_report(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(fs::symlink_status(path, ignored))) return;
  const Json old = Json::parse(read_file(path), nullptr, false);
  if (old.is_object() && old.contains("versions") && old.contains("alternatives")) return;
  throw InputError(fmt::format(
      "cannot write {}: it exists, and no benchmark wrote it; move it or choose another --output",
      path.string()));
}

}  // namespace

Json run_bench(const BenchRequest& request, const Registry& registry, const DeviceOptions& device,
               Observer& observer) {
  if (request.output.empty()) throw InputError("--output is empty");
  const Device chosen(device);
  const Device cpu({"cpu", device.threads, device.interrupted});
  const Config config = Config::load(request, registry);
  const fs::path report_path = request.output / "bench.json";
  refuse_foreign_report(report_path);
  LoneStage lone(config.alternatives.front().pipeline, config.stage, registry, chosen, observer);
  OutputFile report_file(report_path);  // Before the runs, so that a bad --output costs none.

  std::vector<Contender> contenders;
  for (const Alternative& alternative : config.alternatives) {
    contenders.push_back(enter(alternative, config.stage, chosen));
  }
  // Taking turns spreads the machine's drift over all of them.
  for (int round = -config.warmups; round < config.repeats; ++round) {
    for (Contender& contender : contenders) {
      if (!contender.error.empty()) continue;
      try {
        if (!contender.stage) {
          contender.stage = registry.create(contender.step.type.name, contender.step.options);
        }
        const JobStatus status =
            contender.run_once(lone, contender.backend == Backend::cuda ? chosen : cpu);
        if (round >= 0) contender.runs.push_back(status.stages.front());
        contender.warnings = status.warnings;
        if (const double seconds = status.stages.front().seconds; seconds > kLongRunSeconds) {
          observer.note(fmt::format("{}: {:.1f} s", contender.alternative.name, seconds));
        }
      } catch (const Cancelled&) {
        throw;
      } catch (const std::exception& error) {
        contender.error = error.what();
        contender.runs.clear();
      }
    }
  }

  const std::optional<double> best_cost =
      request.best_cost ? request.best_cost : lowest_cost(contenders);
  Json report{{"version", kReportVersion},         {"versions", {{"epiloom", EPILOOM_VERSION}}},
              {"input", request.inputs.front()},   {"stage", config.stage},
              {"device", describe_device(chosen)}, {"warmups", config.warmups},
              {"repeats", config.repeats}};
  if (best_cost) report["best_cost"] = *best_cost;
  for (const Contender& contender : contenders) {
    report["alternatives"][contender.alternative.name] = describe(contender, config.per, best_cost);
  }
  report_file.write(to_text(report));
  report_file.commit();
  return report;
}

}  // namespace epiloom
