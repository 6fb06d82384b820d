#pragma once

#include <functional>
#include <memory>

#include "epiloom/build_info.hpp"
#include "epiloom/options.hpp"
#include "epiloom/stage.hpp"

namespace epiloom {

/// All that is known of a stage type without loading its plugin.
struct StageType {
  std::string name;
  std::string help;
  Interface interface;
  std::vector<std::string> backends;
  std::vector<OptionInfo> options;

  bool runs_on_cuda() const { return std::ranges::count(backends, "cuda") > 0; }
};

enum class RunsOn : std::uint8_t { cpu, cpu_and_cuda };

/// Collects the stage types of one plugin.
struct Registrar {
  struct Entry {
    StageType type;
    std::function<std::unique_ptr<Stage>(const Json&)> create;
  };

  template <class StageClass>
  void add(std::string name, [[maybe_unused]] RunsOn runs_on, std::string help) {
    using Options = typename StageClass::Options;
    std::vector<std::string> backends{"cpu"};
#ifdef EPILOOM_WITH_CUDA
    if (runs_on == RunsOn::cpu_and_cuda) backends.emplace_back("cuda");
#endif
    entries.push_back({{std::move(name), std::move(help), StageClass::interface(), backends,
                        option_table<Options>()},
                       [](const Json& options) {
                         return std::make_unique<StageClass>(parse_options<Options>(options));
                       }});
  }

  std::vector<Entry> entries;
};

/// What a plugin's entry point returns. Its layout changes only with the entry point's name.
struct PluginEntry {
  const char* fingerprint;
  void (*register_stages)(Registrar&);
};

}  // namespace epiloom

/// Defines a plugin's one exported symbol. Follow it with the body that registers the stages.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EPILOOM_PLUGIN(registrar)                                                               \
  static void epiloom_register_stages(epiloom::Registrar&);                                     \
  extern "C" [[gnu::visibility("default")]] const epiloom::PluginEntry* epiloom_plugin_v1() {   \
    static constexpr epiloom::PluginEntry kEntry{EPILOOM_FINGERPRINT, epiloom_register_stages}; \
    return &kEntry;                                                                             \
  }                                                                                             \
  static void epiloom_register_stages(epiloom::Registrar& registrar)
// NOLINTEND(bugprone-macro-parentheses)
