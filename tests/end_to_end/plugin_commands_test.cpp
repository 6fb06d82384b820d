#include <sstream>

#include "epiloom/registry.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"

namespace epiloom::test {
namespace {

Outcome check_on_cpu(const std::string& type, Arguments arguments = {}) {
  arguments.insert(arguments.begin(), {"check-plugin", type, "--device", "cpu"});
  const std::string folder = test_plugin_folder();
  return run_program(arguments, {"EPILOOM_PLUGIN_PATH=" + folder + ':' + folder + "/faulty"});
}

Names broken_rules(const Outcome& outcome) {
  constexpr std::string_view kMark = "  FAILED  ";
  Names rules;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kMark))
      rules.push_back(line.substr(0, line.find(':')).substr(kMark.size()));
  }
  CHECK(outcome.status == (rules.empty() ? 0 : 1));
  return rules;
}

}  // namespace

BACKEND_TEST_CASE("the built-in stages keep their contracts", "[contract]") {
  const std::string backend(to_string(device.backend()));
  const Registry built_in({install_prefix() / "lib/epiloom"});
  for (const PluginInfo& plugin : built_in.plugins()) {
    for (const StageType& type : plugin.stages) {
      if (type.interface.name == "stage" && type.name != "undistort") continue;
      if (std::ranges::count(type.backends, backend) == 0) continue;
      // Ceres adds up in the order that its threads finish.
      const Outcome outcome = run_program({"check-plugin", type.name, "--device", backend,
                                           "--threads", type.name == "ceres" ? "1" : "3"});
      CAPTURE(outcome.out, outcome.err);
      CHECK(outcome.status == 0);
    }
  }
}

TEST_CASE("check-plugin names just the rule that a matcher breaks", "[contract]") {
  const auto [fault, rules] =
      GENERATE(table<std::string, Names>({{"none", {}},
                                          {"shape", {"shapes"}},
                                          {"nan", {"invalid values"}},
                                          {"drift", {"repeatability", "two at once"}},
                                          {"threads", {"repeatability"}},
                                          {"deaf", {"cancellation"}},
                                          {"shared", {"two at once"}},
                                          {"bias", {"accuracy"}}}));
  CAPTURE(fault);
  CHECK(broken_rules(check_on_cpu("faulty_matcher", {"--set", "fault=" + fault})) == rules);
}

TEST_CASE("check-plugin catches faulty stages of the other interfaces", "[contract]") {
  const auto [type, rules] =
      GENERATE(table<std::string, Names>({{"no_maps", {"shapes", "accuracy"}},
                                          {"no_points", {"accuracy"}},
                                          {"no_steps", {"invalid values", "accuracy"}},
                                          {"first_point", {"invalid values", "accuracy"}},
                                          {"first_pixel", {"cancellation", "accuracy"}},
                                          {"plain_builder", {"cancellation"}},
                                          {"broken_builder", {"shapes", "accuracy"}}}));
  CAPTURE(type);
  CHECK_THAT(broken_rules(check_on_cpu(type)), Catch::Contains(rules));
}

TEST_CASE("check-plugin refuses what it cannot check", "[contract]") {
  const auto [outcome, cause] = GENERATE(table<Outcome, std::string>(
      {{check_on_cpu("sgn"), "did you mean \"sgm\""},
       {check_on_cpu(test_plugin_folder() / "absent.so"), "absent.so: no such file"},
       {check_on_cpu(test_plugin_folder() / "foreign/foreign_v0.so"), "does not load"},
       {check_on_cpu(test_plugin_folder() / "numbers.so"), "nothing could be checked"},
       {check_on_cpu("sgm", {"--set", "paths"}), "KEY=VALUE"},
       {check_on_cpu("sgm", {"--set", "path=4"}), "unknown option"}}));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Has(cause));
}

TEST_CASE("new-plugin writes a project once, and only under a free and plain name", "[contract]") {
  const TempFolder folder;
  const auto new_plugin = [&](const std::string& name, const std::string& interface) {
    return Program({"new-plugin", name, "--interface", interface}, {}, folder.path()).wait();
  };
  REQUIRE(new_plugin("mine", "mvs").status == 0);
  CHECK_THAT(read_file(folder / "mine/stage.cpp"), Has("\"mine\""));
  const Snapshot before = snapshot(folder.path());

  for (const auto& [name, interface, cause] :
       std::vector<std::array<std::string, 3>>{{"mine", "stereo", "exists"},
                                               {"sgm", "stereo", "is taken"},
                                               {"io", "stereo", "is taken"},
                                               {"mine/inner", "stereo", "cannot name"},
                                               {"a\"b", "stereo", "cannot name"},
                                               {"2nd", "stereo", "cannot name"},
                                               {"other", "stero", "did you mean \"stereo\""}}) {
    const Outcome outcome = new_plugin(name, interface);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, Has(cause));
  }
  CHECK(snapshot(folder.path()) == before);
}

}  // namespace epiloom::test
