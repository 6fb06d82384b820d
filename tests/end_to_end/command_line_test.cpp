#include "epiloom/build_info.hpp"
#include "support/catch.hpp"
#include "support/program.hpp"

namespace epiloom::test {
namespace {

const Arguments kTinyStreet{"--set",           "scene.views=4", "--set",
                            "scene.width=160", "--set",         "scene.height=120"};
const Arguments kNoGpu{"CUDA_VISIBLE_DEVICES=-1"};

TEST_CASE("help and the version go to stdout", "[cli]") {
  const Outcome help = run_program({"run", "--help"});
  CHECK(help.status == 0);
  CHECK_THAT(help.out, Has("--set STAGE.KEY=VALUE"));
  CHECK(run_program({"--version"}).out == "epiloom " EPILOOM_VERSION "\n");
}

TEST_CASE("bad usage exits with 2 and names the flag", "[cli]") {
  const TempFolder folder;
  const std::string output = folder / "out";
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "subcommand"},
      {{"stage"}, R"(unknown command "stage"; did you mean "stages"?)"},
      {{"run", "demo"}, "--output is required"},
      {{"run", "demo", "--output", ""}, "--output"},
      {{"run", "dense", "--output", output}, "--input is required"},
      {{"run", "demo", "--output", output, "--fast"}, "--fast"},
      {{"run", "demo", "--output", output, "--threads", "0"}, "--threads"},
      {{"run", "demo", "--output", output, "--memory", "lots"}, "--memory"},
      {{"plan", "demo", "--output", output, "--memory=-1G"}, "--memory"},
      {{"run", "demo", "--output", output, "--device", "gpu"}, "--device gpu"},
      {{"run", "demo", "--output", output, "--set", "fuse.min_pixels=2"}, "min_num_pixels"},
      {{"stages", "undistrot"}, R"(did you mean "undistort"?)"}};
  for (const auto& each : cases) {
    INFO(each.second);
    const Outcome outcome = run_program(each.first);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, Has(each.second));
    CHECK(outcome.out.empty());
  }
  CHECK(fs::is_empty(folder.path()));
}

TEST_CASE("an output that is a file is refused and kept", "[cli]") {
  const TempFolder folder;
  write_file(folder / "out", "mine");
  const Outcome outcome = run_program(run_command("demo", "", folder / "out", kTinyStreet));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Has("cannot write to " + (folder / "out").string()));
  CHECK(read_file(folder / "out") == "mine");
}

TEST_CASE("without a GPU cuda is refused and auto says why it takes the CPU", "[cli]") {
  const TempFolder folder;
  const std::string prefix = "epiloom: --device cuda: ";
  const std::string refusal = refused_run("demo", "", folder / "out", {"--device", "cuda"}, kNoGpu);
  REQUIRE_THAT(refusal, Catch::Matchers::StartsWith(prefix));
  const std::string cause = refusal.substr(prefix.size());
  CHECK_THAT(cause, Has("driver") || Has("no CUDA"));

  Arguments automatic = kTinyStreet;
  automatic.insert(automatic.end(), {"--device", "auto"});
  const Outcome outcome = run_program(run_command("demo", "", folder / "out", automatic), kNoGpu);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, Has("using the CPU: " + cause));
  CHECK_THAT(run_program({"doctor"}, kNoGpu).out, Has("none: " + cause));
}

TEST_CASE("stages lists the built-in types and those on the plugin path", "[cli]") {
  const std::string listed = run_program({"stages"}).out;
  CHECK_THAT(listed, Has("patchmatch") && Has("fuse_depth") && !Has("multiples"));
  CHECK_THAT(run_program({"stages"}, with_test_plugins()).out, Has("multiples"));
  CHECK_THAT(run_program({"stages", "undistort"}).out,
             Has("num_sources: an integer from 1 to 512; default 12"));
  const Json fusion = Json::parse(run_program({"stages", "fuse_depth", "--json"}).out);
  CHECK(fusion.at("inputs").dump() == R"({"scene":"scene","depth":"depth_maps"})");
  CHECK(std::ssize(Json::parse(run_program({"stages", "--json"}).out)) ==
        std::ranges::count(listed, '\n'));
}

TEST_CASE("a relative plugin path is not searched", "[cli]") {
  const fs::path relative = "../../../../../../../.." / test_plugin_folder().relative_path();
  CHECK_THAT(run_program({"stages"}, {"EPILOOM_PLUGIN_PATH=" + relative.string()}).out,
             Has("fuse_depth") && !Has("multiples"));
}

TEST_CASE("doctor fails when a plugin does not load and says why", "[cli]") {
  const Outcome healthy = run_program({"doctor"});
  CHECK(healthy.status == 0);
  CHECK_THAT(healthy.out, Has("fusion.so: fuse_depth"));
  const Outcome broken = run_program(
      {"doctor"}, {"EPILOOM_PLUGIN_PATH=" + (test_plugin_folder() / "foreign").string()});
  CHECK(broken.status == 1);
  CHECK_THAT(broken.out, Has("foreign_v1.so: does not load: ") && Has("foreign_v1.json"));
}

TEST_CASE("the demo ends with its cloud and its accuracy", "[cli]") {
  const TempFolder folder;
  Arguments arguments{"demo", "--device", "cpu", "--output", folder.path()};
  arguments.insert(arguments.end(), kTinyStreet.begin(), kTinyStreet.end());
  const Outcome outcome = run_program(arguments);
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.out, Has("cloud:    " + (folder / "fused.ply").string()));
  // At this size 1% of depth is a tenth of a pixel of disparity; chance gets next to none right.
  CHECK(std::stod(outcome.out.substr(outcome.out.find("accuracy:") + 9)) > 60);
}

}  // namespace
}  // namespace epiloom::test
