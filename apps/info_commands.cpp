#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.hpp"
#include "stage_reference.hpp"

namespace epiloom::cli {
namespace {

void describe(const StageType& type) {
  fmt::print("{}: {}\n\ninterface: {}\nback ends: {}\ninputs:    {}\noutputs:   {}\n", type.name,
             type.help, type.interface.name, fmt::join(type.backends, ", "),
             describe_ports(type.interface.inputs), describe_ports(type.interface.outputs));
  for (const OptionInfo& option : type.options) {
    fmt::print("\n{}: {}; {}\n  {}\n", option.name, option.expectation(), describe_default(option),
               option.help);
  }
}

}  // namespace

void stages(const std::string& type, Listing listing) {
  const Registry registry;
  std::vector<StageType> types;
  if (!type.empty()) types.push_back(registry.type(type));
  for (const PluginInfo& plugin : registry.plugins()) {
    if (type.empty()) types.insert(types.end(), plugin.stages.begin(), plugin.stages.end());
  }
  if (listing == Listing::schema) return fmt::print("{}", to_text(pipeline_schema(types)));
  if (listing == Listing::markdown) {
    std::ranges::sort(types, {}, &StageType::name);
    return fmt::print("{}", reference_page(types));
  }
  if (listing == Listing::json) {
    Json all = Json::array();
    for (const StageType& stage : types) all.push_back(to_json(stage));
    return fmt::print("{}", to_text(type.empty() ? all : all.front()));
  }
  if (!type.empty()) return describe(types.front());
  for (const StageType& stage : types) {
    fmt::print("{:<17} {:<13} {:<9} {}\n", stage.name, stage.interface.name,
               fmt::format("{}", fmt::join(stage.backends, ",")), stage.help);
  }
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
