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

/// The metrics that the benchmark names, or else all.
void add_accuracy(Json& cells, const Json& result, const Json& judged) {
  const Json accuracy = result.value("accuracy", Json::object());
  for (const auto& metric : (judged.empty() ? accuracy : judged).items()) {
    if (!accuracy.contains(metric.key()) || cells.contains(metric.key())) continue;
    cells[metric.key()] = fmt::format("{:.6g}", accuracy[metric.key()].get<double>());
  }
}

/// What to show of an alternative, by the names of the table's columns.
Json cells_of(const std::string& name, const Json& result, const Json& judged) {
  Json cells{{"alternative", name}};
  for (const char* key : {"type", "device", "data", "clock"}) cells[key] = result.value(key, "");
  if (result.contains("error")) return cells;
  cells["time"] = format_spread(result["seconds"]);
  if (result.contains("seconds_each")) cells["each"] = format_spread(result["seconds_each"]);
  const bool is_program = result.contains("programs");
  cells["GPU memory"] =
      result["device"] == "cuda" && !is_program ? format_bytes(result["peak_device_bytes"]) : "";
  const Json& metrics = result["metrics"];
  cells["host memory"] = format_bytes(result["peak_host_bytes"]);
  const bool is_solver = result.contains("seconds_to_within");
  if (is_solver) {
    for (const auto& goal : result["seconds_to_within"].items()) {
      cells["to " + goal.key()] = format_spread(goal.value());
    }
  }
  for (const auto& metric : metrics.items()) {
    const bool is_shown = is_solver ? metric.key() == "final_cost" || metric.key() == "iterations"
                                    : !is_program && !result.contains("accuracy");
    if (is_shown) cells[metric.key()] = fmt::format("{:.9g}", metric.value().get<double>());
  }
  add_accuracy(cells, result, judged);
  return cells;
}

struct TableRow {
  Json cells;
  std::string remark;
};

/// Columns that are empty in every row are left out.
void print_table(std::vector<TableRow> rows) {
  Json widths = Json::object();
  TableRow header;
  for (const TableRow& row : rows) {
    for (const auto& cell : row.cells.items()) {
      header.cells[cell.key()] = cell.key();
      widths[cell.key()] = std::max(widths.value(cell.key(), std::size_t{0}),
                                    cell.value().get<std::string>().size());
    }
  }
  rows.insert(rows.begin(), header);
  for (const TableRow& row : rows) {
    std::string line;
    for (const auto& column : widths.items()) {
      if (column.value() == 0) continue;
      line += fmt::format("{:<{}}  ", row.cells.value(column.key(), ""),
                          std::max(column.key().size(), column.value().get<std::size_t>()));
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}{}\n", line, row.remark);
  }
}

void print_input(const std::string& name, const Json& report) {
  const Json& input = report["inputs"][name];
  if (input.contains("error")) {
    fmt::print("failed: {}\n", input["error"].get<std::string>());
    return;
  }
  std::vector<TableRow> rows;
  for (const auto& alternative : input["alternatives"].items()) {
    const Json& result = alternative.value();
    TableRow row{cells_of(alternative.key(), result, report["accuracy"])};
    for (const Json& regression : report.value("regressions", Json::array())) {
      if (regression["input"] == name && regression["alternative"] == alternative.key()) {
        row.remark = "  REGRESSED";
      }
    }
    if (result.contains("error")) row.remark += "  failed: " + result["error"].get<std::string>();
    rows.push_back(std::move(row));
  }
  print_table(rows);
  if (input.contains("best_cost")) {
    fmt::print("best cost: {:.9g}\n", input["best_cost"].get<double>());
  }
}

void print_summary(const Json& report) {
  std::vector<TableRow> rows;
  for (const auto& alternative : report["summary"].items()) {
    const Json& means = alternative.value();
    Json cells{{"alternative", alternative.key()},
               {"inputs",
                fmt::format("{} of {}", means["inputs_done"].get<int>(), report["inputs"].size())},
               {"time", means.contains("seconds") ? format_seconds(means["seconds"]) : ""}};
    add_accuracy(cells, means, report["accuracy"]);
    rows.push_back({cells});
  }
  fmt::print("means over the inputs:\n");
  print_table(rows);
}

void print_report(const Json& report) {
  const bool has_many = report["inputs"].size() > 1;
  for (const auto& input : report["inputs"].items()) {
    if (has_many) fmt::print("{}:\n", input.key());
    print_input(input.key(), report);
    if (has_many) fmt::print("\n");
  }
  if (has_many) print_summary(report);
  if (!report.contains("regressions")) return;
  if (report["regressions"].empty()) fmt::print("no regression\n");
  for (const Json& regression : report["regressions"]) {
    fmt::print("regression: {} on {}: {}\n", regression["alternative"].get<std::string>(),
               regression["input"].get<std::string>(), regression["message"].get<std::string>());
  }
}

/// Says the rows' warnings, and names the judged metrics that no row has. False if no row ran.
bool review(const Json& report, Console& console) {
  bool any_ran = false;
  Json missing = report["accuracy"];
  for (const auto& input : report["inputs"].items()) {
    const Json rows = input.value().value("alternatives", Json::object());
    for (const auto& row : rows.items()) {
      any_ran = any_ran || !row.value().contains("error");
      for (const std::string warning : row.value().value("warnings", Json::array())) {
        console.warn(fmt::format("{} on {}: {}", row.key(), input.key(), warning));
      }
      const Json accuracy = row.value().value("accuracy", Json::object());
      for (const auto& metric : accuracy.items()) missing.erase(metric.key());
    }
  }
  std::string names;
  for (const auto& metric : missing.items()) names += (names.empty() ? "" : ", ") + metric.key();
  if (any_ran && !names.empty()) console.note("not measured, for lack of truth perhaps: " + names);
  return any_ran;
}

}  // namespace

bool bench(const RunArguments& arguments, BenchRequest request) {
  request.output = arguments.request.output;
  request.settings = arguments.request.settings;
  Console console;
  const Json report = run_bench(request, Registry(), arguments.device, console);

  const bool any_ran = review(report, console);
  print_report(report);
  std::fflush(stdout);
  console.note(fmt::format("medians of {} on {}; more is in {}, .csv and .html",
                           report["repeats"].get<int>(),
                           report["device"]["name"].get<std::string>(),
                           (request.output / report["file"].get<std::string>()).string()));
  return any_ran && report.value("regressions", Json()).empty();
}

}  // namespace epiloom::cli
