#include <fmt/format.h>

#include <numeric>

#include "../pipeline_steps.hpp"
#include "baseline.hpp"
#include "epiloom/error.hpp"
#include "report_files.hpp"
#include "trial.hpp"

namespace epiloom {
namespace {

using namespace benchmarking;

/// From each input where the alternative's row has one at `place`.
std::vector<double> figures_at(const Json& inputs, const std::string& alternative,
                               const Json::json_pointer& place) {
  const auto whole = Json::json_pointer("/alternatives") / alternative / place;
  std::vector<double> figures;
  for (const Json& input : inputs) {
    if (input.contains(whole)) figures.push_back(input[whole]);
  }
  return figures;
}

/// Means are over the inputs where any alternative has the figure. One that lacks it on any of
/// them gets no mean, so that failing on a hard input gains nothing.
Json summarize(const Json& inputs, const Config& config) {
  const Json::json_pointer time("/seconds/median");
  int timed_inputs = 0;
  std::map<std::string, int> scored_inputs;
  for (const Json& input : inputs) {
    bool is_timed = false;
    Json scores = Json::object();
    for (const Json& row : input.value("alternatives", Json::object())) {
      is_timed = is_timed || row.contains(time);
      scores.update(row.value("accuracy", Json::object()));
    }
    timed_inputs += is_timed ? 1 : 0;
    for (const auto& score : scores.items()) ++scored_inputs[score.key()];
  }

  Json summary = Json::object();
  for (const Alternative& alternative : config.alternatives) {
    const std::vector<double> medians = figures_at(inputs, alternative.name, time);
    Json& row = summary[alternative.name] = {{"inputs_done", medians.size()}};
    if (medians.empty() || std::ssize(medians) < timed_inputs) continue;
    double log_sum = 0;
    for (const double seconds : medians) log_sum += std::log(seconds);
    row["seconds"] = std::exp(log_sum / timed_inputs);
    row["accuracy"] = Json::object();
    for (const auto& [metric, count] : scored_inputs) {
      const std::vector<double> scores =
          figures_at(inputs, alternative.name, Json::json_pointer("/accuracy") / metric);
      if (std::ssize(scores) < count) continue;
      row["accuracy"][metric] = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
    }
  }
  return summary;
}

/// Before the first run, so that a bad `--output` costs none.
void refuse_unwritable(const fs::path& output) { const OutputFile probe(output / "bench.json"); }

/// Fills `report["inputs"]`, with one input in memory at a time, and returns the previews.
Json run_trials(const Config& config, const BenchRequest& request, const Registry& registry,
                const Device& chosen, const Device& cpu, Observer& observer, Json& report) {
  Json previews = Json::object();
  for (const Input& input : config.inputs) {
    if (config.inputs.size() > 1) observer.note("input " + input.name);
    Json& entry = report["inputs"][input.name] = {{"path", input.path}};
    std::optional<Trial> trial;
    try {
      trial.emplace(config, input, registry, chosen, cpu, observer);
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      if (previews.empty() && &input == &config.inputs.back()) throw;  // All have failed.
      entry["error"] = error.what();
      observer.warn(fmt::format("input {} failed: {}", input.name, error.what()));
      continue;
    }
    if (previews.empty()) refuse_unwritable(request.output);
    Trial::Result result = trial->run(request.best_cost);
    entry.update(result.report);
    previews[input.name] = std::move(result.previews);
  }
  return previews;
}

}  // namespace

Json run_bench(const BenchRequest& request, const Registry& registry, const DeviceOptions& device,
               Observer& observer) {
  if (request.output.empty()) throw InputError("--output is empty");
  const Device chosen(device);
  const Device cpu({"cpu", device.threads, device.interrupted});
  const Config config = Config::load(request, registry);
  Json report{{"version", kReportVersion},         {"versions", {{"epiloom", EPILOOM_VERSION}}},
              {"config", request.config},          {"stage", config.stage},
              {"device", describe_device(chosen)}, {"warmups", config.warmups},
              {"repeats", config.repeats},         {"accuracy", config.accuracy}};

  std::optional<Baseline> baseline;
  if (!request.baseline.empty()) baseline.emplace(request.baseline, config);
  const fs::path usual_path = request.output / "bench.json";
  std::error_code ignored;
  // A run that regresses must not become the baseline of the next.
  const fs::path regressed_path = fs::equivalent(request.baseline, usual_path, ignored)
                                      ? request.output / "bench.regressed.json"
                                      : usual_path;
  refuse_foreign_files(usual_path);
  if (regressed_path != usual_path) refuse_foreign_files(regressed_path);
  if (const std::string reason = chosen.fallback_reason(); !reason.empty()) {
    observer.note("using the CPU: " + reason);
  }

  const Json previews = run_trials(config, request, registry, chosen, cpu, observer, report);
  report["summary"] = summarize(report["inputs"], config);
  if (baseline) {
    report["baseline"] = {{"path", request.baseline}, {"device", baseline->device()}};
    report["regressions"] = baseline->regressions_in(report);
    if (baseline->device() != device_of(report)) {
      observer.warn(fmt::format("the baseline ran on {}, and this on {}", baseline->device(),
                                device_of(report)));
    }
  }
  const fs::path& path = baseline && !report["regressions"].empty() ? regressed_path : usual_path;
  report["file"] = path.filename();
  write_report(path, report, previews);
  return report;
}

}  // namespace epiloom
