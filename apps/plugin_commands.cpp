#include "plugin_commands.hpp"

#include <fmt/format.h>

#include "contract.hpp"
#include "epiloom/error.hpp"

namespace epiloom::cli {
namespace {

constexpr std::size_t kMaxNameLength = 64;

void require_free_name(const std::string& name) {
  if (name.empty() || name.size() > kMaxNameLength || name[0] < 'a' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw InputError(fmt::format(
        "\"{}\" cannot name a plugin: use up to {} of a-z, 0-9 and _, starting with a letter", name,
        kMaxNameLength));
  }
  const Registry registry;
  for (const PluginInfo& plugin : registry.plugins()) {
    if (plugin.library.stem() == name ||
        std::ranges::count(plugin.stages, name, &StageType::name) > 0) {
      throw InputError(
          fmt::format("the name \"{}\" is taken by {}", name, plugin.library.string()));
    }
  }
}

std::string filled_in(std::string text, const std::string& name) {
  constexpr std::string_view kMark = "@NAME@";
  for (std::size_t at = 0; (at = text.find(kMark, at)) != std::string::npos;) {
    text.replace(at, kMark.size(), name);
  }
  return text;
}

std::vector<StageType> types_in(const Registry& registry, const fs::path& library) {
  for (const PluginInfo& plugin : registry.plugins()) {
    if (std::error_code ignored; !fs::equivalent(plugin.library, library, ignored)) continue;
    if (const std::string problem = Registry::diagnose(plugin); !problem.empty()) {
      throw InputError(fmt::format("{} does not load: {}", library.string(), problem));
    }
    if (plugin.stages.empty()) throw InputError(library.string() + " registers no stage");
    return plugin.stages;
  }
  throw InputError(library.string() + ": no such file");
}

Json options_for(const StageType& type, const std::vector<std::string>& settings) {
  Json options = Json::object();
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw InputError("--set " + setting + ": use KEY=VALUE");
    const std::string key = setting.substr(0, equals);
    const std::string text = setting.substr(equals + 1);
    const auto option = std::ranges::find(type.options, key, &OptionInfo::name);
    const bool is_text =
        option != type.options.end() && (option->type == "string" || option->type == "path");
    options[key] = is_text || !Json::accept(text) ? Json(text) : Json::parse(text);
  }
  return options;
}

}  // namespace

void new_plugin(const std::string& name, const std::string& interface) {
  const fs::path templates = install_prefix() / "share/epiloom/templates";
  std::vector<std::string> interfaces;
  for (const fs::directory_entry& entry : fs::directory_iterator(templates)) {
    if (entry.is_directory()) interfaces.push_back(entry.path().filename());
  }
  std::ranges::sort(interfaces);
  if (!std::ranges::binary_search(interfaces, interface)) {
    throw InputError(unknown_name("interface", interface, interfaces));
  }
  require_free_name(name);
  if (std::error_code error; !fs::create_directory(name, error)) {
    throw InputError(fmt::format("{}: {}", name, error ? error.message() : "it exists already"));
  }
  for (const fs::path& folder : {templates, templates / interface}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (entry.is_directory()) continue;
      write_file(name / entry.path().filename(), filled_in(read_file(entry.path()), name));
    }
  }
  fmt::print(
      "wrote {0}/; its stage is in {0}/stage.cpp. To build and test it:\n"
      "  cd {0} && cmake -B build && cmake --build build && ctest --test-dir build -V\n",
      name);
}

bool check_plugin(const CheckArguments& arguments) {
  const bool is_library = arguments.plugin.ends_with(".so");
  std::vector<fs::path> folders = Registry::default_search_path();
  if (is_library) {  // After the built-in plugins, but before any other build of this one.
    const fs::path library = fs::absolute(arguments.plugin);
    const bool is_installed = fs::exists(folders.front() / library.filename());
    folders.insert(folders.begin() + (is_installed ? 0 : 1), library.parent_path());
  }
  const Registry registry(folders);
  const std::vector<StageType> types = is_library ? types_in(registry, arguments.plugin)
                                                  : std::vector{registry.type(arguments.plugin)};
  const Device device(arguments.device);
  const bool has_gpu = device.backend() == Backend::cuda;
  const bool is_auto = arguments.device.name == "auto";

  int passed = 0;
  int failed = 0;
  int skipped = 0;
  const auto report = [&](const contract::Verdict& verdict) {
    ++(verdict.passed ? passed : failed);
    fmt::print("  {:<7} {}{}{}\n", verdict.passed ? "ok" : "FAILED", verdict.rule,
               verdict.detail.empty() ? "" : ": ", verdict.detail);
    std::fflush(stdout);
  };
  for (const StageType& type : types) {
    const Json options = options_for(type, arguments.settings);
    for (const std::string& backend : type.backends) {
      fmt::print("{} ({}) on {}\n", type.name, type.interface.name, backend);
      DeviceOptions own = arguments.device;
      if (backend == "cpu") own.name = backend;
      std::string obstacle = contract::obstacle(type, options);
      if (!is_auto && has_gpu != (backend == "cuda")) obstacle = "--device leaves it out";
      if (is_auto && !has_gpu && backend == "cuda") obstacle = device.fallback_reason();
      if (obstacle.empty()) {
        with_context(type.name,
                     [&] { contract::check(registry, type.name, options, own, report); });
      } else {
        ++skipped;
        fmt::print("  skipped {}\n", obstacle);
      }
    }
  }
  fmt::print("rules: {} passed, {} failed; back ends skipped: {}\n", passed, failed, skipped);
  if (passed + failed == 0) throw InputError(arguments.plugin + ": nothing could be checked");
  return failed == 0;
}

}  // namespace epiloom::cli
