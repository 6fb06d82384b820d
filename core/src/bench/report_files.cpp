#include "report_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../pages/bench_page.hpp"
#include "epiloom/error.hpp"
#include "epiloom/pipeline.hpp"

namespace epiloom::benchmarking {
namespace {

constexpr std::string_view kCsvStart =
    "input,alternative,type,device,data,clock,error,median_seconds,min_seconds,max_seconds,"
    "peak_host_bytes,peak_device_bytes";
constexpr std::string_view kPageMark = R"(id="page">{"kind":"bench")";

fs::path with_extension(fs::path path, const char* extension) {
  return path.replace_extension(extension);
}

/// Text is quoted, and gets an apostrophe where a spreadsheet would take it for a formula.
std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  if (!value.is_string()) return std::isfinite(value.get<double>()) ? value.dump() : "";
  const std::string text = Json::parse(to_text(value));
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  std::string field =
      first != std::string::npos && text.find_first_of("=+-@") == first ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

/// A row's figures beyond those that every row has, by the names of their columns.
Json further_fields(const Json& row) {
  Json fields = Json::object();
  if (row.contains("seconds_each")) fields["seconds_each"] = row["seconds_each"]["median"];
  for (const std::string group : {"seconds_to_within", "accuracy", "metrics"}) {
    if (!row.contains(group)) continue;
    for (const auto& entry : row[group].items()) {
      const Json& value = entry.value();
      fields[group + '.' + entry.key()] = value.is_object() ? value["median"] : value;
    }
  }
  return fields;
}

std::string csv_of(const Json& report) {
  std::vector<Json> rows;
  for (const auto& input : report["inputs"].items()) {
    if (input.value().contains("error")) {
      rows.push_back({{"input", input.key()}, {"error", input.value()["error"]}});
      continue;
    }
    for (const auto& row : input.value()["alternatives"].items()) {
      rows.push_back(row.value());
      rows.back().update({{"input", input.key()}, {"alternative", row.key()}});
    }
  }
  Json columns = Json::object();
  for (const Json& row : rows) columns.update(further_fields(row));

  std::string text(kCsvStart);
  for (const auto& column : columns.items()) text += ',' + csv_field(column.key());
  for (const Json& row : rows) {
    std::vector<std::string> fields;
    for (const char* place : {"/input", "/alternative", "/type", "/device", "/data", "/clock",
                              "/error", "/seconds/median", "/seconds/min", "/seconds/max",
                              "/peak_host_bytes", "/peak_device_bytes"}) {
      fields.push_back(csv_field(row.value(Json::json_pointer(place), Json())));
    }
    const Json further = further_fields(row);
    for (const auto& column : columns.items()) {
      fields.push_back(csv_field(further.value(column.key(), Json())));
    }
    text += fmt::format("\n{}", fmt::join(fields, ","));
  }
  return text + '\n';
}

bool is_of_a_benchmark(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  if (path.extension() == ".csv") return InputFile(path).read(kCsvStart.size()) == kCsvStart;
  const std::string text = read_file(path);
  if (path.extension() == ".html") return text.find(kPageMark) != std::string::npos;
  const Json old = Json::parse(text, nullptr, false);
  return old.contains("versions") && old.contains("stage") && old.contains("repeats");
}

}  // namespace

void refuse_foreign_files(const fs::path& json_path) {
  for (const char* extension : {".json", ".csv", ".html"}) {
    const fs::path path = with_extension(json_path, extension);
    std::error_code ignored;
    if (!fs::exists(fs::symlink_status(path, ignored)) || is_of_a_benchmark(path)) continue;
    throw InputError(fmt::format(
        "cannot write {}: it exists, and no benchmark wrote it; move it or choose another --output",
        path.string()));
  }
}

void write_report(const fs::path& json_path, const Json& report, const Json& previews) {
  write_file(json_path, to_text(report));
  write_file(with_extension(json_path, ".csv"), csv_of(report));
  write_file(with_extension(json_path, ".html"), bench_page(report, previews));
}

}  // namespace epiloom::benchmarking
