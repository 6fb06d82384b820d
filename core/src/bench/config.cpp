#include "config.hpp"

#include <fmt/format.h>

#include "../config_file.hpp"
#include "epiloom/error.hpp"

namespace epiloom::benchmarking {
namespace {

struct Schedule {
  int warmups = 1;
  int repeats = 5;

  static auto fields() {
    return std::tuple{Field{"warmups", &Schedule::warmups, 0, 1000, "Untimed runs."},
                      Field{"repeats", &Schedule::repeats, 1, 100'000, "Timed runs."}};
  }
};

Schedule read_schedule(const Json& file, const BenchRequest& request) {
  Json given = Json::object();
  for (const auto& [key, asked] :
       {std::pair("warmups", request.warmups), std::pair("repeats", request.repeats)}) {
    if (file.contains(key)) given[key] = file[key];
    if (asked) given[key] = *asked;
  }
  return parse_options<Schedule>(given);
}

std::string required_text(const Json& file, const std::string& key) {
  if (!file.value(key, Json()).is_string()) {
    throw InputError(fmt::format("\"{0}\" must name a {0}", key));
  }
  return file[key];
}

std::string as_typed(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// The file's `set`, and then the user's own settings, which win.
std::vector<std::string> read_settings(const Json& file, const BenchRequest& request) {
  const Json set = file.value("set", Json::object());
  if (!set.is_object()) throw InputError(R"("set" must map each "STAGE.KEY" to a value)");
  std::vector<std::string> settings;
  for (const auto& entry : set.items()) {
    settings.push_back(entry.key() + '=' + as_typed(entry.value()));
  }
  settings.insert(settings.end(), request.settings.begin(), request.settings.end());
  return settings;
}

/// Every key but `device` and `data` sets the stage, as `--set` would; the other settings come
/// last.
Alternative read_alternative(const std::string& name, const Json& described,
                             const std::string& stage, PipelineRequest request,
                             const Registry& registry) {
  if (!described.is_object()) throw InputError("an alternative is a JSON object");
  Alternative alternative{name};
  for (const auto& entry : described.items()) {
    const std::string text = as_typed(entry.value());
    if (entry.key() == "data") {
      const auto found = std::ranges::find(kDataPlaceNames, text);
      if (found == kDataPlaceNames.end()) {
        throw InputError(unknown_name("place for data", text, kDataPlaceNames));
      }
      alternative.placement = static_cast<DataPlace>(found - kDataPlaceNames.begin());
    } else if (entry.key() != "device") {
      request.settings.insert(request.settings.begin(),
                              fmt::format("{}.{}={}", stage, entry.key(), text));
    } else if (text == "cpu" || text == "cuda") {
      alternative.backend = text == "cpu" ? Backend::cpu : Backend::cuda;
    } else {
      throw InputError(unknown_name("device", text, {"cpu", "cuda"}));
    }
  }
  alternative.pipeline = Pipeline::load(request, registry);
  const std::vector<std::string> ids = keys_of(alternative.pipeline.to_json()["stages"]);
  if (std::ranges::count(ids, stage) == 0) throw InputError(unknown_name("stage", stage, ids));
  return alternative;
}

}  // namespace

Config Config::load(const BenchRequest& request, const Registry& registry) {
  const fs::path path = locate_benchmark(request.config);
  const std::string text = read_file(path);
  return with_context(path.filename(), [&] {
    const Json file =
        parse_config(text, "benchmark",
                     {"pipeline", "stage", "set", "per", "warmups", "repeats", "alternatives"});
    const Schedule schedule = read_schedule(file, request);
    Config config{required_text(file, "stage"), schedule.warmups, schedule.repeats};
    if (file.contains("per")) config.per = as_typed(file["per"]);
    const PipelineRequest pipeline{
        locate_pipeline(required_text(file, "pipeline"), path.parent_path()),
        request.inputs.front(), request.output, read_settings(file, request)};

    const Json all = file.value("alternatives", Json());
    if (!all.is_object() || all.empty()) {
      throw InputError("\"alternatives\" must be an object with at least one");
    }
    for (const std::string& name : request.only) {
      if (!all.contains(name)) throw InputError(unknown_name("alternative", name, keys_of(all)));
    }
    for (const std::string& name : keys_of(all)) {
      if (!request.only.empty() && std::ranges::count(request.only, name) == 0) continue;
      config.alternatives.push_back(with_context("alternative \"" + name + '"', [&] {
        return read_alternative(name, all[name], config.stage, pipeline, registry);
      }));
    }
    return config;
  });
}

}  // namespace epiloom::benchmarking
