#include "epiloom/pipeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "config_file.hpp"
#include "epiloom/error.hpp"

namespace epiloom {
namespace {

constexpr std::size_t kMaxStages = 1000;

/// The `stages` of a file, merged over those of the pipeline that it extends.
Json read_stages(const fs::path& path, std::set<fs::path> extended_by = {}) {
  const std::string text = read_file(path);
  return with_context(path.string(), [&] {
    if (!extended_by.insert(fs::canonical(path)).second) throw InputError("it extends itself");
    const Json file = parse_config(text, "pipeline", {"$schema", "extends", "stages"});
    Json stages = file.value("stages", Json());
    if (!stages.is_object() || stages.empty() || stages.size() > kMaxStages) {
      throw InputError(fmt::format("\"stages\" must be an object with 1 to {} stages", kMaxStages));
    }
    if (!file.contains("extends")) return stages;
    if (!file["extends"].is_string()) throw InputError("\"extends\" must name a pipeline");
    Json merged = read_stages(locate_pipeline(file["extends"], path.parent_path()), extended_by);
    merged.merge_patch(stages);
    return merged;
  });
}

/// What `--set` typed, as the type that the option takes.
Json parse_setting(const std::string& text, const std::string& option, const StageType& type) {
  const auto info = std::ranges::find(type.options, option, &OptionInfo::name);
  const std::string kind = info == type.options.end() ? "" : info->type;
  if (kind == "string" || kind == "path") return text;
  if (kind.starts_with("list") && text.starts_with('[')) {
    return with_context("option \"" + option + '"', [&] { return parse_strictly(text); });
  }
  if (kind == "list") return Json::array({text});
  const Json parsed = Json::parse(text, nullptr, false);
  return parsed.is_discarded() || parsed.is_structured() ? Json(text) : parsed;
}

using Settings = std::map<std::string, std::string>;

std::map<std::string, Settings> settings_by_stage(const PipelineRequest& request,
                                                  const Json& stages) {
  std::map<std::string, Settings> settings;
  for (const std::string& setting : request.settings) {
    const std::size_t dot = setting.find('.');
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || dot > equals) {
      throw InputError(fmt::format("--set {}: write STAGE.KEY=VALUE", setting));
    }
    const std::string id = setting.substr(0, dot);
    if (!stages.contains(id)) {
      throw InputError(
          fmt::format("--set {}: {}", setting, unknown_name("stage", id, keys_of(stages))));
    }
    settings[id][setting.substr(dot + 1, equals - dot - 1)] = setting.substr(equals + 1);
  }
  return settings;
}

/// Replaces `${input}` and `${output}`, in one pass: what they stand for stays as it is.
std::string substitute(const std::string& text, const PipelineRequest& request) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t open = 0; (open = text.find("${", done)) != std::string::npos;) {
    const std::size_t close = text.find('}', open);
    if (close == std::string::npos) break;
    const std::string name = text.substr(open + 2, close - open - 2);
    if (name != "input" && name != "output") {
      throw InputError(unknown_name("variable", name, {"input", "output"}));
    }
    const fs::path& value = name == "input" ? request.input : request.output;
    if (value.empty()) throw InputError(fmt::format("--{} is required", name));
    result += text.substr(done, open - done) + value.string();
    done = close + 1;
  }
  return result + text.substr(done);
}

void substitute_within(Json& value, const PipelineRequest& request) {
  if (value.is_string()) value = substitute(value, request);
  if (!value.is_structured()) return;
  for (Json& element : value) substitute_within(element, request);
}

Pipeline::Step read_step(const std::string& id, Json stage, Settings settings,
                         const PipelineRequest& request, const Registry& registry) {
  if (id.empty() || id.find_first_of(".=") != std::string::npos) {
    throw InputError("an id cannot be empty or hold '.' or '='");
  }
  if (!stage.is_object()) throw InputError("a stage is a JSON object");
  if (auto type = settings.extract("type")) stage["type"] = type.mapped();
  if (!stage["type"].is_string()) throw InputError("\"type\" must name a stage type");
  Pipeline::Step step{.id = id, .type = registry.type(stage["type"])};

  const Json inputs = stage.value("inputs", Json::object());
  for (const auto& input : inputs.items()) {
    if (!inputs.is_object() || !input.value().is_string()) {
      throw InputError(R"("inputs" must map each port to "STAGE" or "STAGE.PORT")");
    }
    const std::string source = input.value();
    const std::size_t dot = source.find('.');
    step.inputs[input.key()] = {source.substr(0, dot),
                                dot == std::string::npos ? "" : source.substr(dot + 1)};
  }

  const Json after = stage.value("after", Json::array());
  for (const Json& earlier : after) {
    if (!after.is_array() || !earlier.is_string()) throw InputError(R"("after" must list stages)");
    step.after.push_back(earlier);
  }

  for (const char* key : {"type", "inputs", "after"}) stage.erase(key);
  for (const auto& [option, text] : settings)
    stage[option] = parse_setting(text, option, step.type);
  substitute_within(stage, request);
  step.options = resolve_options(step.type.options, stage);
  return step;
}

const Port& find_port(const std::vector<Port>& ports, const std::string& name, const char* kind) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (port.name == name) return port;
    names.push_back(port.name);
  }
  throw InputError(unknown_name(kind, name, names));
}

using Steps = std::map<std::string, Pipeline::Step>;

/// Checks a step's inputs, and names the ports that its sources leave out.
void connect(Pipeline::Step& step, const Steps& steps, const std::vector<std::string>& ids) {
  for (auto& [name, source] : step.inputs) {
    const Port& input = find_port(step.type.interface.inputs, name, "input");
    if (!steps.contains(source.stage)) throw InputError(unknown_name("stage", source.stage, ids));
    const std::vector<Port>& outputs = steps.at(source.stage).type.interface.outputs;
    if (outputs.empty()) throw InputError(fmt::format("\"{}\" has no output", source.stage));
    if (source.port.empty()) source.port = outputs.front().name;
    const Port& output = find_port(outputs, source.port, "output");
    if (output.type != input.type) {
      throw InputError(fmt::format(R"(input "{}" takes {}, but "{}.{}" gives {})", name, input.type,
                                   source.stage, source.port, output.type));
    }
  }
  for (const std::string& earlier : step.after) {
    if (!steps.contains(earlier)) throw InputError(unknown_name("stage", earlier, ids));
  }
  for (const Port& input : step.type.interface.inputs) {
    if (!step.inputs.contains(input.name)) {
      throw InputError(fmt::format("input \"{}\" ({}) is not connected", input.name, input.type));
    }
  }
}

/// Returns the step's round.
int append_after_sources(const std::string& id, const Steps& steps, std::vector<std::string> chain,
                         Pipeline& pipeline) {
  const auto appended = std::ranges::find(pipeline.steps, id, &Pipeline::Step::id);
  if (appended != pipeline.steps.end()) return appended->round;
  chain.push_back(id);
  if (const auto first = std::ranges::find(chain, id); first + 1 != chain.end()) {
    throw InputError(
        fmt::format("the stages form a cycle: {}", fmt::join(first, chain.end(), " <- ")));
  }
  Pipeline::Step step = steps.at(id);
  for (const auto& [name, source] : step.inputs) {
    step.round = std::max(step.round, append_after_sources(source.stage, steps, chain, pipeline));
  }
  for (const std::string& earlier : step.after) {
    step.round = std::max(step.round, 1 + append_after_sources(earlier, steps, chain, pipeline));
  }
  return pipeline.steps.emplace_back(std::move(step)).round;
}

}  // namespace

Pipeline Pipeline::load(const PipelineRequest& request, const Registry& registry) {
  const fs::path path = locate_pipeline(request.pipeline, "");
  Json stages = read_stages(path);
  for (const Json& change : request.changes) stages.merge_patch(change);
  const std::vector<std::string> ids = keys_of(stages);
  std::map<std::string, Settings> settings = settings_by_stage(request, stages);

  return with_context(path.filename(), [&] {
    Steps steps;
    const auto for_each_stage = [&](const auto& visit) {
      for (const std::string& id : ids) with_context("stage \"" + id + '"', [&] { visit(id); });
    };
    for_each_stage([&](const std::string& id) {
      steps[id] = read_step(id, stages[id], settings[id], request, registry);
    });
    for_each_stage([&](const std::string& id) { connect(steps[id], steps, ids); });
    Pipeline pipeline;
    for (const std::string& id : ids) append_after_sources(id, steps, {}, pipeline);
    return pipeline;
  });
}

Pipeline Pipeline::needed_for(const std::vector<std::string>& ids, bool through_files) const {
  std::set<std::string> needed(ids.begin(), ids.end());
  for (std::size_t i = steps.size(); i-- > 0;) {
    const Step& step = steps[i];
    if (!needed.contains(step.id)) continue;
    for (const auto& [name, source] : step.inputs) needed.insert(source.stage);
    if (through_files) needed.insert(step.after.begin(), step.after.end());
  }
  Pipeline part = *this;
  std::erase_if(part.steps, [&](const Step& step) { return !needed.contains(step.id); });
  return part;
}

Json Pipeline::to_json() const {
  Json stages = Json::object();
  for (const Step& step : steps) {
    Json stage{{"type", step.type.name}};
    for (const auto& [name, source] : step.inputs) {
      stage["inputs"][name] = source.stage + "." + source.port;
    }
    if (!step.after.empty()) stage["after"] = step.after;
    stage.update(step.options);
    stages[step.id] = stage;
  }
  return {{"version", kConfigVersion}, {"stages", stages}};
}

}  // namespace epiloom
