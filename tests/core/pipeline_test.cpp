#include "epiloom/pipeline.hpp"

#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/property.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

Pipeline load_file(const std::string& content, const Names& settings = {}) {
  const TempFolder folder;
  write_file(folder / "mine.json", content);
  return Pipeline::load({folder / "mine.json", "in", "out", settings}, registry());
}

Pipeline load_stages(const std::string& stages, const Names& settings = {}) {
  return load_file(R"({"version": 1, "stages": {)" + stages + "}}", settings);
}

Json dense_with(const Names& settings, const fs::path& input = "in") {
  return Pipeline::load({"dense", input, "out", settings}, registry()).to_json().at("stages");
}

TEST_CASE("stages are ordered after their inputs and resolved in full", "[pipeline]") {
  const Pipeline pipeline = load_stages(R"(
      "save": {"type": "write_numbers", "inputs": {"numbers": "make"}, "path": "${output}/n"},
      // A comment.
      "make": {"type": "multiples", "factor": 7})");
  const Json expected = Json::parse(R"({"version": 1, "stages": {
      "make": {"type": "multiples", "count": 3, "factor": 7},
      "save": {"type": "write_numbers", "inputs": {"numbers": "make.numbers"}, "path": "out/n",
               "stall_at": null, "fail_at": null}}})");
  CHECK(pipeline.to_json().dump() == expected.dump());
  CHECK(load_file(expected.dump()).to_json().dump() == expected.dump());
}

TEST_CASE("a pipeline extends another and null removes a stage", "[pipeline]") {
  const Json stages = load_file(R"({"version": 1, "extends": "dense",
      "stages": {"views": {"max_image_size": 800}, "save_depth": null}})")
                          .to_json()
                          .at("stages");
  CHECK(stages["views"]["type"].get<std::string>() == "undistort");
  CHECK(stages["views"]["max_image_size"].get<int>() == 800);
  CHECK(stages.contains("save"));
  CHECK_FALSE(stages.contains("save_depth"));
}

TEST_CASE("--set reads a value as its option's type and can swap a stage", "[pipeline]") {
  const Json stages = dense_with({"views.max_image_size=100", "views.max_image_size=200",
                                  "save.path=123", "save.visibility=false", "fuse.type=fuse_depth",
                                  "depth.type=read_depth", "depth.path=${input}/a=b.c"});
  CHECK(stages["views"]["max_image_size"].dump() == "200");
  CHECK(stages["save"]["path"].dump() == R"("123")");
  CHECK(stages["save"]["visibility"].dump() == "false");
  CHECK(stages["depth"]["path"].dump() == R"("in/a=b.c")");
  CHECK(dense_with({}, "${output}")["scene"]["path"].dump() == R"("${output}")");
}

TEST_CASE("a wrong --set or pipeline name is refused", "[pipeline]") {
  CHECK_THAT(REFUSAL(dense_with({"views.max_image_size"})), Has("write STAGE.KEY=VALUE"));
  CHECK_THAT(REFUSAL(dense_with({"max_image_size=1.5"})), Has("write STAGE.KEY=VALUE"));
  CHECK_THAT(REFUSAL(dense_with({"veiws.num_sources=3"})), Has(R"(did you mean "views"?)"));
  CHECK_THAT(REFUSAL(dense_with({"views.num_sources=many"})), Has(R"("many"; it must be an int)"));
  CHECK_THAT(REFUSAL(dense_with({}, "")), Has("--input is required"));
  CHECK_THAT(REFUSAL(Pipeline::load({"dens"}, registry())), Has(R"(did you mean "dense"?)"));
  CHECK_THAT(REFUSAL(Pipeline::load({"absent.json"}, registry())), Has("absent.json: No such"));
}

TEST_CASE("a wrong stage is refused with its file and id", "[pipeline]") {
  const std::string scene = R"("s": {"type": "synthetic"}, )";
  const auto views_from = [](const std::string& source) {
    return R"("a": {"type": "undistort", "inputs": {"scene": ")" + source + R"("}})";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("a": {"type": "multiples", "facter": 2})",
       R"(unknown option "facter"; did you mean "factor"?)"},
      {R"("a": {"type": "multiple"})",
       R"(unknown stage type "multiple"; did you mean "multiples")"},
      {R"("a": {"factor": 2})", R"("type" must name a stage type)"},
      {R"("a": 3)", "a stage is a JSON object"},
      {R"("a": {"type": "undistort"})", R"(input "scene" (scene) is not connected)"},
      {R"("a": {"type": "undistort", "inputs": ["s"]})", R"("inputs" must map each port)"},
      {R"("a": {"type": "read_scene", "path": "${inptu}"})", R"(unknown variable "inptu")"},
      {scene + R"("a": {"type": "undistort", "inputs": {"scenes": "s"}})",
       R"(unknown input "scenes"; did you mean "scene"?)"},
      {scene + views_from("t"), R"(unknown stage "t")"},
      {scene + views_from("s.truht"), R"(unknown output "truht"; did you mean "truth"?)"},
      {scene + views_from("s.truth"),
       R"(input "scene" takes scene, but "s.truth" gives depth_maps)"},
      {views_from("w") + R"(, "w": {"type": "write_cloud", "path": "x"})", R"("w" has no output)"}};
  for (const auto& each : cases) {
    CHECK_THAT(REFUSAL(load_stages(each.first)), Has(R"(mine.json: stage "a": )" + each.second));
  }
}

TEST_CASE("a cycle is refused with the stages on it", "[pipeline]") {
  CHECK_THAT(REFUSAL(load_stages(R"("c": {"type": "undistort", "inputs": {"scene": "a"}},
                                    "a": {"type": "undistort", "inputs": {"scene": "b"}},
                                    "b": {"type": "undistort", "inputs": {"scene": "a"}})")),
             Has("the stages form a cycle: a <- b <- a"));
  CHECK_THAT(REFUSAL(load_stages(R"("a": {"type": "undistort", "inputs": {"scene": "a"}})")),
             Has("cycle: a <- a"));
}

TEST_CASE("a wrong pipeline file is refused with the cause", "[pipeline]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "parse error"},
      {"{\n\"version\": 1,\n}", "line 3"},
      {"[]", "a pipeline is a JSON object"},
      {R"({"version": "1", "stages": {"a": {}}})", R"("version" must be 1, not "1")"},
      {R"({"version": 1, "stage": {}})", R"(did you mean "stages"?)"},
      {R"({"version": 1, "stages": {}})", "1 to 1000 stages"},
      {R"({"version": 1, "stages": {"a": {}, "a": {}}})", R"("a" is given twice)"},
      {R"({"version": 1, "stages": {"a.b": {}}})", "an id cannot"},
      {std::string(100'000, '['), "nested over 32 deep"}};
  for (const auto& each : cases) {
    CHECK_THAT(REFUSAL(load_file(each.first)), Has("mine.json: ") && Has(each.second));
  }
}

TEST_CASE("a pipeline that extends itself is refused", "[pipeline]") {
  const std::string refusal =
      REFUSAL(load_file(R"({"version": 1, "extends": "./mine.json", "stages": {"a": {}}})"));
  CHECK_THAT(refusal, Has("mine.json: it extends itself"));
  CHECK(std::ranges::count(refusal, ':') == 2);  // The file is named twice.
}

TEST_CASE("a damaged pipeline loads or is refused as bad input", "[pipeline][property]") {
  const std::string dense = read_file(install_prefix() / "share/epiloom/configs/dense.json");
  check_property(
      [&] {
        const std::string damaged = any_damage(dense);
        const std::string refusal = REFUSAL(load_file(damaged));
        RC_ASSERT(refusal.empty() || refusal.find("mine.json: ") != std::string::npos);
      },
      300);
}

}  // namespace
}  // namespace epiloom::test
