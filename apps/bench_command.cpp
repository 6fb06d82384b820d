#include <fmt/format.h>

#include "commands.hpp"
#include "console.hpp"

namespace epiloom::cli {
namespace {

std::string format_seconds(const Json& seconds) {
  if (seconds.is_null()) return "never";
  const double value = seconds;
  return value < 0.9995 ? fmt::format("{:.4g} ms", 1000 * value) : fmt::format("{:.2f} s", value);
}

/// The median, and half of the range as a share of it.
std::string format_spread(const Json& spread) {
  std::string text = format_seconds(spread["median"]);
  if (spread["max"].is_null() || spread["max"] == spread["min"]) return text;
  const double range = spread["max"].get<double>() - spread["min"].get<double>();
  return fmt::format("{} +-{:.0f}%", text, 50 * range / spread["median"].get<double>());
}

/// What to show of an alternative, by the names of the table's columns.
Json cells_of(const std::string& name, const Json& result) {
  Json cells{{"alternative", name}, {"type", result["type"]}, {"device", result["device"]}};
  if (result.contains("data")) cells["data"] = result["data"];
  if (result.contains("error")) return cells;
  cells["time"] = format_spread(result["seconds"]);
  if (result.contains("seconds_each")) cells["each"] = format_spread(result["seconds_each"]);
  cells["GPU memory"] = format_bytes(result["peak_device_bytes"]);
  const Json& metrics = result["metrics"];
  const bool is_solver = result.contains("seconds_to_within");
  if (is_solver) {
    for (const auto& goal : result["seconds_to_within"].items()) {
      cells["to " + goal.key()] = format_spread(goal.value());
    }
  }
  for (const auto& metric : metrics.items()) {
    if (is_solver && metric.key() != "final_cost" && metric.key() != "iterations") continue;
    cells[metric.key()] = fmt::format("{:.9g}", metric.value().get<double>());
  }
  return cells;
}

void print_table(const Json& alternatives) {
  std::vector<Json> rows(1);
  Json widths = Json::object();
  for (const auto& alternative : alternatives.items()) {
    Json cells = cells_of(alternative.key(), alternative.value());
    for (const auto& cell : cells.items()) {
      rows.front()[cell.key()] = cell.key();
      widths[cell.key()] = std::max(widths.value(cell.key(), cell.key().size()),
                                    cell.value().get<std::string>().size());
    }
    cells["error"] = alternative.value().value("error", "");
    rows.push_back(std::move(cells));
  }
  for (const Json& row : rows) {
    std::string line;
    for (const auto& column : widths.items()) {
      line += fmt::format("{:<{}}  ", row.value(column.key(), ""), column.value().get<int>());
    }
    line.erase(line.find_last_not_of(' ') + 1);
    const std::string error = row.value("error", "");
    fmt::print("{}{}\n", line, error.empty() ? "" : "  failed: " + error);
  }
}

}  // namespace

bool bench(const RunArguments& arguments, BenchRequest request) {
  request.inputs = {arguments.request.input};
  request.output = arguments.request.output;
  request.settings = arguments.request.settings;
  Console console;
  const Json report = run_bench(request, Registry(), arguments.device, console);

  bool any_ran = false;
  for (const auto& alternative : report["alternatives"].items()) {
    any_ran = any_ran || !alternative.value().contains("error");
    for (const std::string warning : alternative.value().value("warnings", Json::array())) {
      console.warn(alternative.key() + ": " + warning);
    }
  }
  print_table(report["alternatives"]);
  if (report.contains("best_cost")) {
    fmt::print("best cost: {:.9g}\n", report["best_cost"].get<double>());
  }
  std::fflush(stdout);
  console.note(fmt::format("medians of {} on {}; more is in {}", report["repeats"].get<int>(),
                           report["device"]["name"].get<std::string>(),
                           (request.output / "bench.json").string()));
  return any_ran;
}

}  // namespace epiloom::cli
