#pragma once

#include <map>
#include <memory>

#include "epiloom/plugin.hpp"

namespace epiloom {

/// The folder that holds `bin/`, `lib/` and `share/`.
fs::path install_prefix();

struct PluginInfo {
  fs::path library;
  std::string version;  ///< The hash of the library.
  std::vector<StageType> stages;
  std::string problem;  ///< Why its manifest is unusable; empty if it is not.
};

Json to_json(const StageType& type);

/// Loads a plugin and describes it, for the manifest beside it.
Json make_manifest(const fs::path& library);

/// Knows the stage types from the plugins' manifests, and loads a plugin when it is first used.
class Registry {
 public:
  /// The built-in plugins' folder, then the absolute entries of `EPILOOM_PLUGIN_PATH`.
  static std::vector<fs::path> default_search_path();

  explicit Registry(const std::vector<fs::path>& search_path = default_search_path());

  const std::vector<PluginInfo>& plugins() const { return plugins_; }
  /// Why the plugin does not load; empty if it does.
  static std::string diagnose(const PluginInfo& plugin);

  /// These throw `InputError` for an unknown type.
  const PluginInfo& plugin_of(const std::string& type) const;
  const StageType& type(const std::string& name) const;
  std::unique_ptr<Stage> create(const std::string& type, const Json& options) const;

  /// For instance `create_as<MultiViewStereo>("patchmatch")`.
  template <class StageInterface>
  std::shared_ptr<StageInterface> create_as(const std::string& type,
                                            const Json& options = Json::object()) const {
    require_interface(type, StageInterface::interface().name);
    return std::static_pointer_cast<StageInterface>(std::shared_ptr(create(type, options)));
  }

 private:
  void add_plugin(const fs::path& library);
  void require_interface(const std::string& type, const std::string& interface) const;

  std::vector<PluginInfo> plugins_;
  std::map<std::string, std::size_t> plugin_by_type_;
};

}  // namespace epiloom
