#include "epiloom/registry.hpp"

#include "epiloom/depth_fusion.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

/// A folder with a copy of the `numbers` plugin, to be spoilt.
struct CopiedPlugin {
  CopiedPlugin() {
    fs::copy_file(test_plugin_folder() / "numbers.so", library);
    fs::copy_file(test_plugin_folder() / "numbers.json", manifest);
  }
  Registry load() const { return Registry({folder.path()}); }
  void replace_library(const std::string& foreign) const {
    write_file(library, read_file(test_plugin_folder() / "foreign" / foreign));
  }
  void edit_manifest(const char* pointer, const std::string& value) const {
    Json content = Json::parse(read_file(manifest));
    content[Json::json_pointer(pointer)] = value;
    write_file(manifest, content.dump());
  }

  TempFolder folder;
  fs::path library = folder / "numbers.so";
  fs::path manifest = folder / "numbers.json";
};

TEST_CASE("every built-in plugin loads and matches its manifest", "[registry]") {
  for (const PluginInfo& plugin : registry().plugins()) {
    INFO(plugin.library);
    CHECK(Registry::diagnose(plugin).empty());
    Json listed = Json::array();
    for (const StageType& type : plugin.stages) {
      listed.push_back(to_json(type));
      for (const OptionInfo& option : type.options) {
        if (option.required) continue;
        CHECK_NOTHROW(resolve_options({option}, Json::object()));  // The default is in range.
      }
    }
    CHECK(listed.dump() == make_manifest(plugin.library).at("stages").dump());
  }
}

TEST_CASE("a stage is created only as the interface that it implements", "[registry]") {
  CHECK(registry().create_as<DepthFusion>("fuse_depth") != nullptr);
  CHECK_THAT(REFUSAL(registry().create_as<DepthFusion>("undistort")),
             Has(R"("undistort" does not implement fusion)"));
  CHECK_THAT(REFUSAL(registry().type("fuse_dept")), Has(R"(did you mean "fuse_depth"?)"));
}

TEST_CASE("a library that does not load is a message and not a crash", "[registry]") {
  const CopiedPlugin plugin;
  std::string cause;
  SECTION("built against other headers") {
    plugin.replace_library("foreign_v1.so");
    cause = "it was built for epiloom 0.0.1, and this is " EPILOOM_FINGERPRINT;
  }
  SECTION("with another entry point") {
    plugin.replace_library("foreign_v0.so");
    cause = "it does not export epiloom_plugin_v1";
  }
  SECTION("needing a library that is missing") {
    std::string bytes = read_file(plugin.library);
    write_file(plugin.library, bytes.replace(bytes.find("libepiloom.so"), 10, "libmissing"));
    cause = "libmissing.so: cannot open shared object file";
  }
  SECTION("not a library") {
    write_file(plugin.library, std::string(100, 'x'));
    cause = "invalid ELF header";
  }
  const Registry loaded = plugin.load();
  CHECK(loaded.type("multiples").options.size() == 2);  // The manifest alone tells this.
  CHECK_THAT(Registry::diagnose(loaded.plugins().at(0)), Has(cause));
  CHECK_THAT(FAILURE(loaded.create("multiples", Json::object())),
             Has(plugin.library.string()) && Has(cause));
}

TEST_CASE("an unusable manifest is named when its stage is asked for", "[registry]") {
  const CopiedPlugin plugin;
  std::string cause;
  SECTION("missing") {
    fs::remove(plugin.manifest);
    cause = "numbers.json: No such file";
  }
  SECTION("cut off") {
    fs::resize_file(plugin.manifest, 100);
    cause = "numbers.json: ";
  }
  SECTION("of another build") {
    plugin.edit_manifest("/fingerprint", "epiloom 9");
    cause = "it was built for epiloom 9";
  }
  CHECK_THAT(REFUSAL(plugin.load().type("multiples")),
             Has(plugin.library.string() + " did not load") && Has(cause));
}

TEST_CASE("a manifest that lists a stage that its library lacks is out of date", "[registry]") {
  const CopiedPlugin plugin;
  plugin.edit_manifest("/stages/0/type", "renamed");
  CHECK_THAT(FAILURE(plugin.load().create("renamed", Json::object())), Has("out of date"));
}

TEST_CASE("of two plugins with one stage type the first stays", "[registry]") {
  const CopiedPlugin copy;
  const Registry both({test_plugin_folder(), test_plugin_folder(), copy.folder.path()});
  REQUIRE(both.plugins().size() == Registry({test_plugin_folder()}).plugins().size() + 1);
  CHECK(both.plugin_of("multiples").library == test_plugin_folder() / "numbers.so");
  CHECK_THAT(both.plugins().back().problem, Has(R"("multiples" is already defined by)"));
}

}  // namespace
}  // namespace epiloom::test
