#include "config.hpp"

#include <fmt/format.h>

#include "../config_file.hpp"
#include "grid.hpp"

namespace epiloom::benchmarking {
namespace {

/// Stands for itself while there is no input, so that only the stages in use need one.
constexpr const char* kNoInput = "${input}";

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

std::string required_text(const Json& file, const std::string& key, const char* kind) {
  if (!file.value(key, Json()).is_string()) {
    throw InputError(fmt::format("\"{}\" must name a {}", key, kind));
  }
  return file[key];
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

Json read_changes(const Json& object, const std::string& key) {
  Json changes = object.value(key, Json::object());
  if (!changes.is_object()) throw InputError(fmt::format("\"{}\" must map ids to stages", key));
  return changes;
}

Json read_accuracy(const Json& file) {
  Json accuracy = file.value("accuracy", Json::object());
  const auto is_direction = [](const Json& value) { return value == "lower" || value == "higher"; };
  if (!accuracy.is_object() || !std::all_of(accuracy.begin(), accuracy.end(), is_direction)) {
    throw InputError(R"("accuracy" must map each metric to "lower" or "higher")");
  }
  return accuracy;
}

/// Each is named by its last component, and by as many before it as tell it from the others.
std::vector<Input> name_inputs(const std::vector<fs::path>& paths) {
  if (paths.empty()) return {{"built-in"}};
  std::vector<std::string> wholes;
  std::map<std::string, int> endings;
  for (const fs::path& path : paths) {
    if (path.empty()) throw InputError("--input is empty");
    // As `bench.json` will spell it, so that a baseline matches.
    const std::string whole = Json::parse(to_text((fs::absolute(path) / "").lexically_normal()));
    wholes.push_back(whole.substr(0, whole.size() - 1));
    for (std::size_t at = 0; (at = wholes.back().find('/', at)) != std::string::npos;) {
      ++endings[wholes.back().substr(++at)];
    }
  }
  std::vector<Input> inputs;
  for (const std::string& whole : wholes) {
    const fs::path& path = paths[inputs.size()];
    if (std::ranges::count(wholes, whole) > 1) {
      throw InputError(fmt::format("--input {} is given twice", path.string()));
    }
    Input& input = inputs.emplace_back(Input{whole, path});
    for (std::size_t at = 0; (at = whole.find('/', at)) != std::string::npos;) {
      if (endings[whole.substr(++at)] == 1) input.name = whole.substr(at);
    }
  }
  return inputs;
}

/// Turns the file's alternatives into rows.
struct RowReader {
  const Config& config;
  const Registry& registry;
  PipelineRequest shared;

  /// Every key but `device`, `data` and `stages` sets the stage, as `--set` would; the other
  /// settings come last.
  Alternative parse(const Described& row) const {
    Alternative alternative{.name = row.first, .request = shared};
    std::vector<std::string>& settings = alternative.request.settings;
    for (const auto& entry : row.second.items()) {
      const std::string text = as_typed(entry.value());
      if (entry.key() == "stages") {
        alternative.request.changes.push_back(read_changes(row.second, "stages"));
        alternative.has_own_stages = true;
      } else if (entry.key() == "data") {
        const auto found = std::ranges::find(kDataPlaceNames, text);
        if (found == kDataPlaceNames.end()) {
          throw InputError(unknown_name("place for data", text, kDataPlaceNames));
        }
        alternative.placement = static_cast<DataPlace>(found - kDataPlaceNames.begin());
      } else if (entry.key() != "device") {
        settings.insert(settings.begin(), fmt::format("{}.{}={}", config.stage, entry.key(), text));
      } else if (text == "cpu" || text == "cuda") {
        alternative.backend = text == "cpu" ? Backend::cpu : Backend::cuda;
      } else {
        throw InputError(unknown_name("device", text, {"cpu", "cuda"}));
      }
    }
    return alternative;
  }

  Pipeline load(const Alternative& alternative) const {
    return config.pipeline_of(alternative, config.inputs.front(), registry);
  }

  /// The type says which arrays are axes. To find it, a flat array stands for its first value,
  /// and a nested one for the option's default.
  StageType type_of(const Described& row) const {
    Json plain = Json::object();
    for (const auto& entry : row.second.items()) {
      const Json& value = entry.value();
      if (!value.is_array()) plain[entry.key()] = value;
      if (nesting_of(value) == 1 && !value.empty()) plain[entry.key()] = value.front();
    }
    return step_of(load(parse({row.first, plain})), config.stage).type;
  }

  std::vector<Described> expand(Described row) const {
    if (!row.second.is_object()) throw InputError("an alternative is a JSON object");
    for (const std::string& key : keys_of(row.second)) {  // What is set for all is no axis.
      const auto sets_it = [prefix = config.stage + '.' + key + '='](const std::string& setting) {
        return setting.starts_with(prefix);
      };
      if (row.second[key].is_array() && std::ranges::any_of(shared.settings, sets_it)) {
        row.second.erase(key);
      }
    }
    const Json types = row.second.value("type", Json());
    std::vector<Described> rows;
    for (const Described& typed :
         types.is_array() ? along_axis({row}, "type", types) : std::vector{row}) {
      const StageType type = type_of(typed);
      std::vector grid{typed};
      for (const auto& entry : typed.second.items()) {
        if (!is_axis(entry.key(), entry.value(), type)) continue;
        grid = along_axis(grid, entry.key(), entry.value());
      }
      rows.insert(rows.end(), grid.begin(), grid.end());
      refuse_too_many_rows(rows.size());
    }
    return rows;
  }

  Alternative read(const Described& row) const {
    if (std::ranges::count(config.alternatives, row.first, &Alternative::name) > 0) {
      throw InputError(fmt::format("two rows are named \"{}\"", row.first));
    }
    Alternative alternative = parse(row);
    if (step_of(load(alternative), config.stage).after.empty()) return alternative;
    if (alternative.placement) throw InputError(R"("data" does not apply to outside programs)");
    alternative.scratch = alternative.request.output =
        shared.output / fmt::format(".epiloom-bench-{}", config.alternatives.size());
    return alternative;
  }
};

/// `only` names alternatives, each with its whole grid, or single rows.
void read_alternatives(const Json& all, const std::vector<std::string>& only,
                       const RowReader& reader, std::vector<Alternative>& alternatives) {
  if (!all.is_object() || all.empty()) {
    throw InputError("\"alternatives\" must be an object with at least one");
  }
  const auto is_asked = [&](const std::string& name) {
    return only.empty() || std::ranges::count(only, name) > 0;
  };
  std::vector<std::string> known = keys_of(all);
  for (const std::string& name : keys_of(all)) {
    const auto is_row = [&](const std::string& asked) { return asked.starts_with(name + ' '); };
    if (!is_asked(name) && std::ranges::none_of(only, is_row)) continue;
    with_context("alternative \"" + name + '"', [&] {
      for (const Described& row : reader.expand({name, all[name]})) {
        if (row.first != name) known.push_back(row.first);
        if (is_asked(name) || is_asked(row.first)) alternatives.push_back(reader.read(row));
      }
    });
    refuse_too_many_rows(alternatives.size());
  }
  for (const std::string& name : only) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError(unknown_name("alternative", name, known));
    }
  }
}

}  // namespace

Config Config::load(const BenchRequest& request, const Registry& registry) {
  if (request.best_cost && request.inputs.size() > 1) {
    throw InputError("--best-cost belongs to one input");
  }
  Config config{.inputs = name_inputs(request.inputs)};
  const fs::path path = locate_benchmark(request.config);
  const std::string text = read_file(path);
  with_context(path.filename(), [&] {
    const Json file =
        parse_config(text, "benchmark",
                     {"pipeline", "stages", "without_input", "stage", "score", "accuracy", "set",
                      "per", "warmups", "repeats", "alternatives"});
    const Schedule schedule = read_schedule(file, request);
    config.warmups = schedule.warmups;
    config.repeats = schedule.repeats;
    config.stage = required_text(file, "stage", "stage");
    if (file.contains("score")) config.score = required_text(file, "score", "stage");
    if (file.contains("per")) config.per = as_typed(file["per"]);
    config.accuracy = read_accuracy(file);

    PipelineRequest shared{.pipeline = locate_pipeline(required_text(file, "pipeline", "pipeline"),
                                                       path.parent_path()),
                           .output = request.output,
                           .settings = read_settings(file, request)};
    shared.changes.push_back(read_changes(file, "stages"));
    const Json without_input = read_changes(file, "without_input");
    if (request.inputs.empty()) shared.changes.push_back(without_input);
    read_alternatives(file.value("alternatives", Json()), request.only, {config, registry, shared},
                      config.alternatives);
  });
  return config;
}

std::vector<std::string> Config::goals() const {
  return score.empty() ? std::vector{stage} : std::vector{stage, score};
}

Pipeline Config::pipeline_of(const Alternative& alternative, const Input& input,
                             const Registry& registry) const {
  PipelineRequest request = alternative.request;
  request.input = input.path.empty() ? kNoInput : input.path;
  const Pipeline whole = Pipeline::load(request, registry);
  for (const std::string& id : goals()) {
    if (has_step(whole, id)) continue;
    throw InputError(unknown_name("stage", id, keys_of(whole.to_json()["stages"])));
  }
  if (score == stage || (!score.empty() && !has_step(whole.needed_for({score}), stage))) {
    throw InputError(fmt::format(R"("score" must name a stage that takes what "{}" gives)", stage));
  }

  Pipeline part = whole.needed_for(goals(), true);
  if (input.path.empty() && to_text(part.to_json()).find(kNoInput) != std::string::npos) {
    throw InputError("--input is required");
  }
  const Pipeline outside = part.needed_for(step_of(part, stage).after, true);
  for (const Pipeline::Step& step : part.steps) {
    if (step.after.empty() || step.id == stage || has_step(outside, step.id)) continue;
    throw InputError(fmt::format(
        R"(stage "{}" comes "after" another; in a benchmark only "{}" can wait for files)", step.id,
        stage));
  }
  return part;
}

}  // namespace epiloom::benchmarking
