#include "baseline.hpp"

#include <fmt/format.h>

#include "../config_file.hpp"
#include "epiloom/error.hpp"
#include "report_files.hpp"

namespace epiloom::benchmarking {
namespace {

constexpr double kTimeTolerance = 0.10;
constexpr double kAccuracyTolerance = 0.01;
constexpr double kRoundingNoise = 1e-9;

}  // namespace

std::string device_of(const Json& report) {
  return fmt::format("{} with {} threads", report.at("device").at("name").get<std::string>(),
                     report.at("device").at("threads").get<int>());
}

Baseline::Baseline(const fs::path& path, const Config& config) {
  const std::string text = read_file(path);
  with_context(path.string(), [&] {
    const Json report = parse_strictly(text);
    if (!report.contains("summary") || report.value("version", Json()) != kReportVersion) {
      throw InputError(fmt::format("a baseline is a bench.json of version {}", kReportVersion));
    }
    try {
      if (report.at("stage") != config.stage) {
        throw InputError(fmt::format(R"(it times the stage {}, not "{}")", report["stage"].dump(),
                                     config.stage));
      }
      device_ = device_of(report);
      for (const Input& input : config.inputs) {
        const Json rows = report.at("inputs").value(input.name, Json::object());
        for (const Alternative& alternative : config.alternatives) {
          const auto place = Json::json_pointer("/alternatives") / alternative.name;
          if (!rows.contains(place) || rows[place].contains("error")) continue;
          const Json& row = rows[place];
          rows_.push_back({input.name, alternative.name, row.at("seconds").at("median"),
                           row.at("seconds").at("max"), row.value("accuracy", Json::object())});
        }
      }
    } catch (const Json::exception& error) {
      throw InputError(fmt::format("it is damaged: {}", error.what()));
    }
    if (rows_.empty()) {
      throw InputError(fmt::format(
          R"(no row that ran has the input and the alternative of one here, such as "{}" and "{}")",
          config.inputs.front().name, config.alternatives.front().name));
    }
  });
}

std::vector<std::string> Baseline::complaints(const Row& old, const Json& input,
                                              const Json& judged) {
  const Json& row = input.contains("error") ? input : input["alternatives"][old.alternative];
  if (row.contains("error")) return {"now fails: " + row["error"].get<std::string>()};
  std::vector<std::string> found;
  const double median = row["seconds"]["median"];
  if (median > (1 + kTimeTolerance) * old.median_seconds &&
      row["seconds"]["min"] > old.max_seconds) {
    found.push_back(fmt::format("slower: {:.4g} s, was {:.4g} s", median, old.median_seconds));
  }
  const Json accuracy = row.value("accuracy", Json::object());
  for (const auto& [metric, before] : old.accuracy) {
    if (!judged.contains(metric)) continue;
    if (!accuracy.contains(metric)) {
      found.push_back(fmt::format("{} is missing, was {:.6g}", metric, before));
      continue;
    }
    const double now = accuracy[metric];
    const double loss = judged[metric] == "lower" ? now - before : before - now;
    if (loss > kAccuracyTolerance * std::abs(before) + kRoundingNoise) {
      found.push_back(fmt::format("less accurate: {} is {:.6g}, was {:.6g}", metric, now, before));
    }
  }
  return found;
}

Json Baseline::regressions_in(const Json& report) const {
  Json regressions = Json::array();
  for (const Row& old : rows_) {
    for (const auto& message : complaints(old, report["inputs"][old.input], report["accuracy"])) {
      regressions.push_back(
          {{"input", old.input}, {"alternative", old.alternative}, {"message", message}});
    }
  }
  return regressions;
}

}  // namespace epiloom::benchmarking
