#include "support/bundle_files.hpp"
#include "support/program.hpp"

namespace epiloom::test {
namespace {

/// A folder with a small BAL file.
class Bench {
 public:
  Bench() {
    write_bal_file(folder_ / "problem.bal", make_bundle({.cameras = 8, .noise_px = 0.5}).problem);
  }

  fs::path output() const { return folder_ / "out"; }
  std::string config(const std::string& text) const {
    write_file(folder_ / "mine.json", text);
    return folder_ / "mine.json";
  }
  Outcome run(const std::string& config, const Arguments& more) const {
    Arguments arguments{"bench", config, "--input", folder_ / "problem.bal", "--output", output()};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_program(arguments);
  }
  Json report() const { return Json::parse(read_file(output() / "bench.json")); }

 private:
  TempFolder folder_;
};

TEST_CASE("bench compares the adjusters, and one that cannot run is a row", "[bench][cli]") {
  const Bench bench;
  const Outcome outcome = bench.run("adjust", {"--device", "cpu", "--repeats", "3"});
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.out, Has("to 0.1%") && Has("final_cost") && Has("failed: "));
  CHECK(files_in(bench.output()) == Names{"bench.json"});

  const Json report = bench.report();
  CHECK(report["alternatives"]["cuda"].contains("error"));
  for (const char* name : {"cpu", "ceres"}) {
    const Json& row = report["alternatives"][name];
    std::vector<double> seconds = row["seconds_by_repeat"];
    std::ranges::sort(seconds);
    REQUIRE(seconds.size() == 3);
    CHECK(row["seconds"] == Json{{"median", seconds[1]}, {"min", seconds[0]}, {"max", seconds[2]}});
    const double cost = row["metrics"]["final_cost"];
    CHECK(cost == Approx(report["best_cost"].get<double>()).epsilon(1e-4));  // Both converge.
    const Json& within = row["seconds_to_within"];
    CHECK(within["1%"]["median"] > 0);
    CHECK(within["1%"]["median"] <= within["0.1%"]["median"]);
    CHECK(within["0.1%"]["median"] <= row["seconds"]["median"]);
  }
}

CUDA_TEST_CASE("bench counts the memory of an alternative", "[bench][cli]") {
  const Bench bench;
  REQUIRE(bench
              .run("adjust",
                   {"--only", "cuda,cpu", "--device", std::string(to_string(device.backend()))})
              .status == 0);
  const Json rows = bench.report()["alternatives"];
  CHECK(rows["cuda"]["peak_device_bytes"] > 800 * sizeof(Vec2f));
  CHECK(rows["cpu"]["peak_device_bytes"] == 0);
}

TEST_CASE("bench takes alternatives, options and the best cost from the command line",
          "[bench][cli]") {
  const Bench bench;
  const std::string config = bench.config(R"({"version": 1, "pipeline": "adjust", "stage": "adjust",
    "repeats": 2, "alternatives": {"a": {"loss": "huber", "loss_width": 3}, "b": {}}})");
  for (int run = 0; run < 2; ++run) {  // The second replaces the first's report.
    const Outcome outcome =
        bench.run(config, {"--only", "a", "--set", "adjust.loss_width=5", "--best-cost", "1e-3"});
    CHECK_THAT(outcome.out, Has("never"));
  }
  const Json rows = bench.report()["alternatives"];
  REQUIRE(rows.size() == 1);
  CHECK(rows["a"]["options"]["loss"] == "huber");
  CHECK(rows["a"]["options"]["loss_width"] == 5);
  CHECK(rows["a"]["seconds_by_repeat"].size() == 2);
  CHECK(rows["a"]["seconds_to_within"]["1%"]["median"].is_null());

  const Outcome failing = bench.run(config, {"--set", "adjust.max_reproj_error=0"});
  CHECK(failing.status == 1);
  CHECK_THAT(failing.out, Has("no observation is left"));
}

TEST_CASE("bench gives a stage of many items what a run gives it", "[bench][cli]") {
  const Bench bench;
  const Arguments tiny{"--set", "scene.views=4",   "--set",    "scene.width=96",
                       "--set", "scene.height=72", "--device", "cpu"};
  const std::string config = bench.config(R"({"version": 1, "pipeline": "demo", "stage": "fuse",
    "warmups": 0, "repeats": 2, "alternatives": {"usual": {}, "strict": {"min_num_pixels": 50}}})");
  REQUIRE(bench.run(config, tiny).status == 0);
  const Json rows = bench.report()["alternatives"];
  const Json record = run_pipeline("demo", "", bench.output() / "run", tiny);
  CHECK(metric(record, "fuse", "points") > 0);
  CHECK(rows["usual"]["metrics"] == record["stages"]["fuse"]["metrics"]);
  CHECK(rows["strict"]["metrics"]["points"] < rows["usual"]["metrics"]["points"]);
}

TEST_CASE("a faulty benchmark is refused before any work", "[bench][cli]") {
  const Bench bench;
  const auto check = [&](const Json& patch, const Arguments& more, const char* message) {
    Json config{{"version", 1},
                {"pipeline", "adjust"},
                {"stage", "adjust"},
                {"alternatives", {{"a", Json::object()}}}};
    config.merge_patch(patch);
    const Outcome outcome = bench.run(bench.config(config.dump()), more);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, Has(message));
  };
  const Json unchanged = Json::object();
  check({{"repeat", 3}}, {}, R"(mine.json: unknown key "repeat"; did you mean "repeats"?)");
  check({{"stage", "adjst"}}, {}, R"(unknown stage "adjst")");
  check({{"pipeline", nullptr}}, {}, R"("pipeline" must name a pipeline)");
  check({{"alternatives", 3}}, {}, R"("alternatives" must be an object)");
  check({{"alternatives", {{"a", {{"los", "huber"}}}}}}, {}, R"(did you mean "loss"?)");
  check({{"alternatives", {{"a", {{"device", "gpu"}}}}}}, {}, R"(alternative "a": unknown device)");
  check({{"alternatives", {{"a", {{"data", "pined"}}}}}}, {}, R"(did you mean "pinned"?)");
  check({{"set", 3}}, {}, R"("set" must map)");
  check(unchanged, {"--only", "z"}, R"(unknown alternative "z")");
  check(unchanged, {"--repeats", "0"}, "an integer from 1");
  check(unchanged, {"--set", "problem.path=absent.bal"}, "absent.bal: No such file");
  CHECK_FALSE(fs::exists(bench.output()));

  write_file(bench.output() / "bench.json", "mine");
  check(unchanged, {}, "no benchmark wrote it");
  CHECK(read_file(bench.output() / "bench.json") == "mine");
}

}  // namespace
}  // namespace epiloom::test
