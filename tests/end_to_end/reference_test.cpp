#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "epiloom/registry.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"
#include "support/skip.hpp"

namespace epiloom::test {
namespace {

bool fits_schema(const std::string& pipeline, const Arguments& environment = {}) {
  using valijson::adapters::NlohmannJsonAdapter;
  const auto printed = nlohmann::json::parse(run_program({"stages", "--schema"}, environment).out);
  valijson::Schema schema;
  valijson::SchemaParser().populateSchema(NlohmannJsonAdapter(printed), schema);
  const auto document = nlohmann::json::parse(pipeline);
  return valijson::Validator().validate(schema, NlohmannJsonAdapter(document), nullptr);
}

std::string with_stage(const std::string& stage) {
  return R"({"$schema": "s.json", "version": 1, "extends": "stereo", "stages": {"match": )" +
         stage + "}}";
}

}  // namespace

TEST_CASE("the schema takes every built-in pipeline", "[cli][reference]") {
  int pipelines = 0;
  for (const auto& entry : fs::directory_iterator(install_prefix() / "share/epiloom/configs")) {
    if (entry.path().extension() != ".json") continue;
    CAPTURE(entry.path());
    CHECK(fits_schema(read_file(entry.path())));
    ++pipelines;
  }
  CHECK(pipelines >= 8);
}

TEST_CASE("the schema and the program judge a stage alike", "[cli][reference]") {
  const auto [stage, is_good] = GENERATE(table<std::string, bool>(
      {{R"({"type": "csbp", "cost": "census", "levels": null, "median": 0, "data_weight": 2})",
        true},
       {R"({"p1": 3, "inputs": {"pairs": "pairs"}})", true},
       {R"({"type": "sgn"})", false},
       {R"({"type": "csbp", "p1": 3})", false},
       {R"({"type": "csbp", "cost": "mutual"})", false},
       {R"({"type": "sgm", "p1": 224})", false},
       {R"({"type": "sgm", "p1": 1.5})", false},
       {R"({"type": "sgm", "median": "yes"})", false},
       {R"({"type": "sgm", "inputs": {"pair": "pairs"}})", false}}));
  CAPTURE(stage);
  CHECK(fits_schema(with_stage(stage)) == is_good);
  const TempFolder folder;
  const fs::path pipeline = folder / "mine.json";
  write_file(pipeline, with_stage(stage));
  // A pipeline that loads gets as far as its empty input.
  const std::string refusal = refused_run(pipeline, folder.path(), folder / "out");
  CHECK((refusal.find(R"(stage "pairs")") != std::string::npos) == is_good);
}

TEST_CASE("the schema knows the plugins on the path", "[cli][reference]") {
  const std::string pipeline = with_stage(R"({"type": "multiples"})");
  CHECK(!fits_schema(pipeline));
  CHECK(fits_schema(pipeline, with_test_plugins()));
}

TEST_CASE("the stage reference is up to date", "[cli][reference]") {
  const fs::path page = EPILOOM_SOURCE_DIR "/docs/reference.md";
  if (!fs::exists(page)) return skip("the sources are not here");
  INFO("run: epiloom stages --markdown > docs/reference.md");
  const bool is_current = run_program({"stages", "--markdown"}).out == read_file(page);
  CHECK(is_current);
}

}  // namespace epiloom::test
