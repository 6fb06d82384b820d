#include "epiloom/registry.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <set>
#include <sstream>

#include "epiloom/error.hpp"
#include "epiloom/linear_system_builder.hpp"

namespace epiloom {
namespace {

void require_fingerprint(std::string_view fingerprint) {
  if (fingerprint == EPILOOM_FINGERPRINT) return;
  throw std::runtime_error(fmt::format("it was built for {}, and this is {}; rebuild it",
                                       fingerprint, EPILOOM_FINGERPRINT));
}

Registrar load_plugin(const fs::path& library) {
  // Never closed: objects and exceptions of the plugin's types may outlive any owner.
  void* handle = dlopen(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  void* symbol = dlsym(handle, "epiloom_plugin_v1");
  if (symbol == nullptr) throw std::runtime_error("it does not export epiloom_plugin_v1");
  const PluginEntry* entry = reinterpret_cast<const PluginEntry* (*)()>(symbol)();
  require_fingerprint(entry->fingerprint);
  Registrar registrar;
  entry->register_stages(registrar);
  return registrar;
}

Json to_json(const std::vector<Port>& ports) {
  Json json = Json::object();
  for (const Port& port : ports) json[port.name] = port.type;
  return json;
}

std::vector<Port> ports_from(const Json& json) {
  std::vector<Port> ports;
  for (const auto& entry : json.items()) ports.push_back({entry.key(), entry.value()});
  return ports;
}

StageType stage_type_from(const Json& json) {
  StageType type{
      json.at("type"),
      json.at("help"),
      {json.at("interface"), ports_from(json.at("inputs")), ports_from(json.at("outputs"))},
      json.at("backends"),
      {}};
  for (const Json& option : json.at("options")) {
    type.options.push_back({option.at("name"), option.at("type"), option.at("help"),
                            option.at("default"), option.at("lowest"), option.at("highest"),
                            option.at("choices"), option.at("required"),
                            option.at("affects_result")});
  }
  return type;
}

std::shared_ptr<LinearSystemBuilder> create_builder(const Registry& registry, const Json& options) {
  const std::string type = options.at("builder");
  if (type == UsesBuilder::kBuiltIn) return nullptr;
  return with_context("option \"builder\"",
                      [&] { return registry.create_as<LinearSystemBuilder>(type); });
}

}  // namespace

fs::path install_prefix() {
  Dl_info core{};
  dladdr(reinterpret_cast<const void*>(&install_prefix), &core);
  return fs::canonical(core.dli_fname).parent_path().parent_path();
}

Json to_json(const StageType& type) {
  Json options = Json::array();
  for (const OptionInfo& option : type.options) {
    options.push_back({{"name", option.name},
                       {"type", option.type},
                       {"help", option.help},
                       {"default", option.default_value},
                       {"lowest", option.lowest},
                       {"highest", option.highest},
                       {"choices", option.choices},
                       {"required", option.required},
                       {"affects_result", option.affects_result}});
  }
  return {{"type", type.name},
          {"help", type.help},
          {"interface", type.interface.name},
          {"inputs", to_json(type.interface.inputs)},
          {"outputs", to_json(type.interface.outputs)},
          {"backends", type.backends},
          {"options", options}};
}

Json make_manifest(const fs::path& library) {
  Json stages = Json::array();
  for (const Registrar::Entry& entry : load_plugin(library).entries) {
    stages.push_back(to_json(entry.type));
  }
  return {{"fingerprint", EPILOOM_FINGERPRINT},
          {"version", hash_file(library).hex()},
          {"stages", stages}};
}

std::vector<fs::path> Registry::default_search_path() {
  std::vector<fs::path> folders{install_prefix() / "lib/epiloom"};
  const char* variable = std::getenv("EPILOOM_PLUGIN_PATH");
  std::istringstream entries(variable != nullptr ? variable : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (fs::path(entry).is_absolute()) folders.emplace_back(entry);
  }
  return folders;
}

Registry::Registry(const std::vector<fs::path>& search_path) {
  std::set<fs::path> visited;
  for (const fs::path& folder : search_path) {
    std::error_code error;
    if (!visited.insert(fs::weakly_canonical(folder, error)).second) continue;
    std::set<fs::path> libraries;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      if (entry.path().extension() == ".so") libraries.insert(entry.path());
    }
    if (error) plugins_.push_back({.library = folder, .problem = error.message()});
    for (const fs::path& library : libraries) add_plugin(library);
  }
}

void Registry::add_plugin(const fs::path& library) {
  PluginInfo plugin{.library = library};
  try {
    const fs::path path = fs::path(library).replace_extension(".json");
    const std::string text = read_file(path);
    const Json manifest = with_context(path, [&] { return Json::parse(text); });
    require_fingerprint(manifest.at("fingerprint").get<std::string>());
    plugin.version = manifest.at("version");
    for (const Json& stage : manifest.at("stages")) {
      const StageType& type = plugin.stages.emplace_back(stage_type_from(stage));
      if (plugin_by_type_.contains(type.name)) {
        throw std::runtime_error(fmt::format("stage type \"{}\" is already defined by {}",
                                             type.name, plugin_of(type.name).library.string()));
      }
    }
  } catch (const std::exception& error) {
    plugin.stages.clear();
    plugin.problem = error.what();
  }
  for (const StageType& type : plugin.stages) plugin_by_type_[type.name] = plugins_.size();
  plugins_.push_back(std::move(plugin));
}

std::string Registry::diagnose(const PluginInfo& plugin) {
  try {
    if (plugin.problem.empty()) load_plugin(plugin.library);
    return plugin.problem;
  } catch (const std::exception& error) {
    return error.what();
  }
}

const PluginInfo& Registry::plugin_of(const std::string& type) const {
  if (const auto found = plugin_by_type_.find(type); found != plugin_by_type_.end()) {
    return plugins_[found->second];
  }
  std::vector<std::string> names;
  for (const auto& entry : plugin_by_type_) names.push_back(entry.first);
  std::string message = unknown_name("stage type", type, names);
  for (const PluginInfo& plugin : plugins_) {
    if (plugin.problem.empty()) continue;
    message += fmt::format("\n  {} did not load: {}", plugin.library.string(), plugin.problem);
  }
  throw InputError(message);
}

const StageType& Registry::type(const std::string& name) const {
  return *std::ranges::find(plugin_of(name).stages, name, &StageType::name);
}

std::unique_ptr<Stage> Registry::create(const std::string& type, const Json& options) const {
  const fs::path& library = plugin_of(type).library;
  const Registrar registrar = with_context(library.string(), [&] { return load_plugin(library); });
  for (const Registrar::Entry& entry : registrar.entries) {
    if (entry.type.name != type) continue;
    std::unique_ptr<Stage> stage = entry.create(options);
    stage->runs_on_cuda = entry.type.runs_on_cuda();
    if (auto* user = dynamic_cast<UsesBuilder*>(stage.get())) {
      user->builder = create_builder(*this, resolve_options(entry.type.options, options));
    }
    return stage;
  }
  throw std::runtime_error(library.string() + ": its manifest is out of date; rebuild it");
}

void Registry::require_interface(const std::string& type, const std::string& interface) const {
  if (this->type(type).interface.name != interface) {
    throw InputError(fmt::format("stage type \"{}\" does not implement {}", type, interface));
  }
}

}  // namespace epiloom
