#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.hpp"

namespace epiloom::cli {
namespace {

std::string list_ports(const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  texts.reserve(ports.size());
  for (const Port& port : ports) texts.push_back(fmt::format("{} ({})", port.name, port.type));
  return texts.empty() ? "none" : fmt::format("{}", fmt::join(texts, ", "));
}

void describe(const StageType& type) {
  fmt::print("{}: {}\n\ninterface: {}\nback ends: {}\ninputs:    {}\noutputs:   {}\n", type.name,
             type.help, type.interface.name, fmt::join(type.backends, ", "),
             list_ports(type.interface.inputs), list_ports(type.interface.outputs));
  for (const OptionInfo& option : type.options) {
    const std::string fallback = option.required ? "required"
                                 : option.default_value.is_null()
                                     ? "not set by default"
                                     : "default " + option.default_value.dump();
    fmt::print("\n{}: {}; {}\n  {}\n", option.name, option.expectation(), fallback, option.help);
  }
}

}  // namespace

void stages(const std::string& type, bool as_json) {
  const Registry registry;
  if (!type.empty()) {
    return as_json ? fmt::print("{}", to_text(to_json(registry.type(type))))
                   : describe(registry.type(type));
  }
  Json all = Json::array();
  for (const PluginInfo& plugin : registry.plugins()) {
    for (const StageType& stage : plugin.stages) {
      all.push_back(to_json(stage));
      if (as_json) continue;
      fmt::print("{:<17} {:<7} {:<9} {}\n", stage.name, stage.interface.name,
                 fmt::format("{}", fmt::join(stage.backends, ",")), stage.help);
    }
  }
  if (as_json) fmt::print("{}", to_text(all));
}

bool doctor() {
  fmt::print("{}\nCPU\n  {}\nGPU\n  {}\nPlugins\n", EPILOOM_FINGERPRINT,
             Device({.name = "cpu"}).description(), fmt::join(describe_gpus(), "\n  "));
  const Registry registry;
  bool healthy = true;
  for (const PluginInfo& plugin : registry.plugins()) {
    const std::string problem = Registry::diagnose(plugin);
    std::vector<std::string> names;
    for (const StageType& stage : plugin.stages) names.push_back(stage.name);
    fmt::print(
        "  {}: {}\n", plugin.library.string(),
        problem.empty() ? fmt::format("{}", fmt::join(names, ", ")) : "does not load: " + problem);
    healthy = healthy && problem.empty();
  }
  return healthy;
}

}  // namespace epiloom::cli
