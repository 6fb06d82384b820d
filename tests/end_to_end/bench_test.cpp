#include "support/bundle_files.hpp"
#include "support/program.hpp"
#include "support/skip.hpp"

namespace epiloom::test {
namespace {

const Names kReportFiles{"bench.csv", "bench.html", "bench.json"};

Names names_in(const Json& object) {
  Names names;
  for (const auto& entry : object.items()) names.push_back(entry.key());
  return names;
}

/// A folder with a small BAL file.
class Bench {
 public:
  Bench() {
    write_bal_file(folder_ / "problem.bal", make_bundle({.cameras = 8, .noise_px = 0.5}).problem);
  }

  fs::path path(const std::string& name) const { return folder_ / name; }
  fs::path output() const { return folder_ / "out"; }
  std::string config(const std::string& text) const {
    write_file(folder_ / "mine.json", text);
    return folder_ / "mine.json";
  }
  /// A quick benchmark of the `adjust` stage, with the patch merged over it.
  std::string patched(const std::string& patch) const {
    Json file = Json::parse(R"({"version": 1, "pipeline": "adjust", "stage": "adjust", "warmups": 0,
      "repeats": 1, "accuracy": {"final_cost": "lower"}, "alternatives": {"a": {}}})");
    file.update(Json::parse(patch), true);
    return config(file.dump());
  }
  Outcome run_without_input(const std::string& config, const Arguments& more) const {
    Arguments arguments{"bench", config, "--output", output()};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_program(arguments);
  }
  Outcome run(const std::string& config, Arguments more) const {
    more.insert(more.begin(), {"--input", path("problem.bal")});
    return run_without_input(config, more);
  }
  Json report() const { return Json::parse(read_file(output() / "bench.json")); }
  /// Of the first input.
  Json rows() const { return report()["inputs"].front()["alternatives"]; }

 private:
  TempFolder folder_;
};

TEST_CASE("bench compares the adjusters, and one that cannot run is a row", "[bench][cli]") {
  const Bench bench;
  const Outcome outcome =
      bench.run("adjust", {"--device", "cpu", "--repeats", "3", "--only", "cuda,cpu,ceres"});
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.out, Has("to 0.1%") && Has("final_cost") && Has("failed: "));
  CHECK(files_in(bench.output()) == kReportFiles);

  const Json report = bench.report()["inputs"]["problem.bal"];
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
  const Json rows = bench.rows();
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
  const Json rows = bench.rows();
  REQUIRE(rows.size() == 1);
  CHECK(rows["a"]["options"]["loss"] == "huber");
  CHECK(rows["a"]["options"]["loss_width"] == 5);
  CHECK(rows["a"]["seconds_by_repeat"].size() == 2);
  CHECK(rows["a"]["seconds_to_within"]["1%"]["median"].is_null());

  const Outcome failing = bench.run(config, {"--set", "adjust.max_reproj_error=0"});
  CHECK(failing.status == 1);
  CHECK_THAT(failing.out, Has("no observation is left"));
}

/// `dense` with a score, on a tiny built-in scene. `more` has the stage and the alternatives.
std::string dense_benchmark(const Bench& bench, const std::string& more) {
  return bench.patched(R"({"pipeline": "dense", "score": "score", "set": {"depth.quality": "fast"},
    "stages": {"score": {"type": "score_dense",
      "inputs": {"scene": "views", "truth": "scene.truth", "depth": "depth", "cloud": "fuse"}}},
    "without_input": {"scene": {"type": "synthetic", "path": null, "views": 4, "width": 96,
      "height": 72}}, )" +
                       more + "}");
}

TEST_CASE("bench gives a stage of many items the metrics and scores that a run gives it",
          "[bench][cli]") {
  const Bench bench;
  const auto rows_of = [&](const std::string& more) {
    REQUIRE(bench.run_without_input(dense_benchmark(bench, more), {"--device", "cpu"}).status == 0);
    return bench.report()["inputs"]["built-in"]["alternatives"];
  };
  const Json record = run_pipeline("demo", "", bench.path("run"),
                                   {"--set", "scene.views=4", "--set", "scene.width=96", "--set",
                                    "scene.height=72", "--set", "depth.quality=fast"});
  const Json& scores = record["stages"]["score"]["metrics"];
  REQUIRE(metric(record, "fuse", "points") > 0);

  const Json rows = rows_of(R"("stage": "fuse", "alternatives": {"strict": {"min_num_pixels": 8},
    "small": {"stages": {"views": {"max_image_size": 64}}}})");
  CHECK(rows["a"]["metrics"] == record["stages"]["fuse"]["metrics"]);
  CHECK(rows["a"]["accuracy"] == scores);
  for (const char* name : {"strict", "small"}) {
    CHECK(rows.at(name).at("metrics")["points"] < rows["a"]["metrics"]["points"]);
    CHECK(rows.at(name).at("accuracy") != scores);
  }

  CHECK(rows_of(R"("stage": "depth")")["a"]["accuracy"] == scores);  // Through `fuse`.
  CHECK_THAT(read_file(bench.output() / "bench.html"), Has(R"("a":[{"kind":"depth")"));
}

CUDA_TEST_CASE("bench scores CUDA rows wherever their data lives", "[bench][cli]") {
  const Bench bench;
  const std::string config = dense_benchmark(bench, R"("stage": "depth",
    "alternatives": {"b": {"data": ["device", "pinned", "pageable"]}})");
  REQUIRE(bench.run_without_input(config, {"--device", std::string(to_string(device.backend()))})
              .status == 0);
  const Json rows = bench.rows();
  REQUIRE(rows.size() == 4);
  for (const Json& row : rows) {
    REQUIRE(row.contains("accuracy"));
    CHECK(row["device"] == "cuda");
    CHECK(row["accuracy"] == rows["a"]["accuracy"]);
  }
  CHECK(rows["b data=device"]["clock"] == "device");
  CHECK(rows["b data=pinned"]["clock"] == "host-to-host");
}

TEST_CASE("an array in an alternative makes a row for each value", "[bench][cli]") {
  const Bench bench;
  const std::string config = bench.patched(R"({"alternatives": {
    "g": {"loss": ["huber", "cauchy"], "type": ["schur_pcg"], "loss_width": [1, 2.5]}}})");
  REQUIRE(bench.run(config, {"--only", "g"}).status == 0);
  Json rows = bench.rows();
  CHECK(names_in(rows) == Names{"g type=schur_pcg loss=huber loss_width=1",
                                "g type=schur_pcg loss=huber loss_width=2.5",
                                "g type=schur_pcg loss=cauchy loss_width=1",
                                "g type=schur_pcg loss=cauchy loss_width=2.5"});
  CHECK(rows.back()["options"]["loss"] == "cauchy");
  CHECK(rows.back()["options"]["loss_width"] == 2.5);
  CHECK(rows.back()["accuracy"] != rows.front()["accuracy"]);

  const std::string row = "g type=schur_pcg loss=huber";
  REQUIRE(bench.run(config, {"--only", row, "--set", "adjust.loss_width=3"}).status == 0);
  CHECK(names_in(bench.rows()) == Names{row});
}

TEST_CASE("bench sums up many inputs, and failing on one gains nothing", "[bench][cli]") {
  const Bench bench;
  fs::create_directories(bench.path("noisy"));
  write_bal_file(bench.path("noisy/problem.bal"),
                 make_bundle({.cameras = 8, .noise_px = 2}).problem);
  write_file(bench.path("=1+1, \"x\".bal"), "no numbers");
  fs::copy(bench.path("problem.bal"), bench.path("problem.bal.b"));  // The others have none.
  const std::string config =
      bench.patched(R"({"alternatives": {"b": {"stages": {"problem": {"path": "${input}.b"}}}}})");
  const Outcome outcome = bench.run(
      config, {"--input", bench.path("=1+1, \"x\".bal"), bench.path("noisy/problem.bal")});
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.out, Has("2 of 3") && Has("1 of 3"));

  const Json report = bench.report();
  const Json first = bench.rows()["a"];
  const Json second = report["inputs"]["noisy/problem.bal"]["alternatives"]["a"];
  const auto both = [&](const char* group, const char* key, auto combine) {
    return combine(first[group][key].get<double>(), second[group][key].get<double>());
  };
  CHECK(report["summary"]["a"]["seconds"].get<double>() ==
        Approx(std::sqrt(both("seconds", "median", std::multiplies()))));
  CHECK(report["summary"]["a"]["accuracy"]["final_cost"].get<double>() ==
        Approx(both("accuracy", "final_cost", std::plus()) / 2));
  CHECK(report["summary"]["b"] == Json{{"inputs_done", 1}});
  CHECK(report["inputs"]["=1+1, \"x\".bal"].contains("error"));
  CHECK_THAT(read_file(bench.output() / "bench.csv"),
             Has("\n\"'=1+1, \"\"x\"\".bal\",,,,,,\"") && Has("\n\"noisy/problem.bal\",\"a\","));

  CHECK(bench.run_without_input(config, {"--input", "absent.bal", "gone.bal"}).status == 2);
  CHECK(bench.report() == report);
}

TEST_CASE("an outside program runs for each repeat, and leaves no file", "[bench][cli]") {
  const Bench bench;
  Json patch = Json::parse(R"({"warmups": 1, "repeats": 2, "alternatives": {"copy": {"stages": {
    "early": {"type": "schur_pcg", "inputs": {"bundle": "problem"}},
    "export": {"type": "write_bundle", "inputs": {"bundle": "early"}, "path": "${output}/in"},
    "program": {"type": "exec", "after": ["export"], "writes": "${output}/out",
      "reads": ["${output}/in"], "commands": [["cp", "${output}/in/adjusted.bal", "${output}/out"]]},
    "adjust": {"type": "read_bundle", "inputs": null, "after": ["program"],
      "path": "${output}/out/adjusted.bal"}}}}})");
  const Json::json_pointer commands("/stages/program/commands");
  fs::create_directories(bench.path("calls"));
  patch["alternatives"]["copy"][commands].push_back({"mktemp", "-p", bench.path("calls")});
  patch["alternatives"]["absent"] = Json(patch["alternatives"]["copy"]);
  patch["alternatives"]["absent"][commands][0][0] = "epiloom-absent-program";
  REQUIRE(bench.run(bench.patched(patch.dump()), {}).status == 0);

  const Json rows = bench.rows();
  CHECK(files_in(bench.path("calls")).size() == 3);
  CHECK(rows["copy"]["clock"] == "program");
  CHECK(rows["copy"]["seconds"]["min"] > 0);
  CHECK(rows["copy"]["metrics"]["images"] == 8);
  CHECK_THAT(rows["absent"].value("error", ""), Has("epiloom-absent-program"));
  CHECK(std::distance(fs::directory_iterator(bench.output()), {}) == std::ssize(kReportFiles));
}

TEST_CASE("COLMAP's adjustment is scored like the others", "[bench][cli]") {
  const Bench bench;
  REQUIRE(
      bench.run("adjust", {"--only", "cpu,colmap", "--warmups", "0", "--repeats", "1"}).status ==
      0);
  const Json rows = bench.rows();
  const std::string error = rows["colmap"].value("error", "");
  if (error.find("is not installed") != std::string::npos) return skip("COLMAP is not installed");
  INFO(error);
  REQUIRE(error.empty());
  const auto cost = [&](const char* name) { return rows[name]["accuracy"].value("cost", 0.0); };
  CHECK(cost("cpu") > 0);
  CHECK(cost("colmap") == Approx(cost("cpu")).epsilon(1e-3));  // Both converge.
}

TEST_CASE("a baseline flags the rows that got worse", "[bench][cli]") {
  const Bench bench;
  const std::string config = bench.patched("{}");
  REQUIRE(bench.run(config, {}).status == 0);
  Json slow = bench.report();
  const Json::json_pointer row("/inputs/problem.bal/alternatives/a");
  slow[row]["seconds"] = {{"median", 1e6}, {"min", 1e6}, {"max", 1e6}};
  const double cost = slow[row]["accuracy"]["final_cost"];
  const auto against = [&](const Json& patch, Arguments more = {}) {
    Json old = slow;
    old[row].merge_patch(patch);
    write_file(bench.path("old.json"), old.dump());
    more.insert(more.end(), {"--baseline", bench.path("old.json")});
    const Outcome outcome = bench.run(config, more);
    const Json regressions = bench.report()["regressions"];
    CHECK(outcome.status == (regressions.empty() ? 0 : 1));
    return outcome.out;
  };
  const Json fast{{"seconds", {{"median", 1e-9}, {"max", 1e-9}}}};
  CHECK_THAT(against(fast), Has("REGRESSED") && Has("a on problem.bal: slower"));
  CHECK_THAT(against({{"seconds", {{"median", 1e-9}}}}), Has("no regression"));  // In its spread.
  CHECK_THAT(against({{"accuracy", {{"final_cost", 0.98 * cost}}}}), Has("less accurate"));
  CHECK_THAT(against({{"accuracy", {{"final_cost", 0.995 * cost}}}}), Has("no regression"));
  CHECK_THAT(against({{"accuracy", {{"final_cost", 2 * cost}}}}), Has("no regression"));
  CHECK_THAT(against(Json::object(), {"--set", "adjust.max_reproj_error=0"}), Has("now fails"));

  const fs::path own = bench.output() / "bench.json";
  slow[row].merge_patch(fast);
  slow["device"]["name"] = "an abacus";
  write_file(own, slow.dump());
  const Outcome outcome = bench.run(config, {"--baseline", own});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Has("the baseline ran on an abacus") && Has("bench.regressed.json"));
  CHECK(bench.report() == slow);
  CHECK(Json::parse(read_file(bench.output() / "bench.regressed.json"))["regressions"].size() == 1);

  const auto refusal = [&](const Json& patch) {
    Json old = slow;
    old.merge_patch(patch);
    write_file(own, old.dump());
    const Outcome refused = bench.run(config, {"--baseline", own});
    CHECK(refused.status == 2);
    return refused.err;
  };
  CHECK_THAT(refusal({{"inputs", {{"problem.bal", nullptr}}}}), Has("no row that ran"));
  CHECK_THAT(refusal({{"version", 1}}), Has("of version 2"));
  CHECK_THAT(refusal({{"inputs", 3}}), Has("damaged"));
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
  check({{"alternatives", {{"a", {{"loss", Json::array()}}}}}}, {}, R"("loss" lists no value)");
  check({{"alternatives", {{"a", {{"loss_width", {1, 1}}}}}}}, {}, "two rows are named");
  check({{"alternatives", {{"a", {{"loss_width", std::vector(257, 1)}}}}}}, {}, "at most 256 rows");
  check({{"score", "problem"}}, {}, R"("score" must name a stage that takes)");
  check({{"accuracy", {{"final_cost", "low"}}}}, {}, R"("lower" or "higher")");
  check({{"stages", 3}}, {}, R"("stages" must map)");
  check(unchanged, {"--input", bench.path("./problem.bal")}, "is given twice");
  CHECK_THAT(bench.run_without_input(bench.patched("{}"), {}).err, Has("--input is required"));
  check({{"set", 3}}, {}, R"("set" must map)");
  check(unchanged, {"--only", "z"}, R"(unknown alternative "z")");
  check(unchanged, {"--repeats", "0"}, "an integer from 1");
  check(unchanged, {"--set", "problem.path=absent.bal"}, "absent.bal: No such file");
  CHECK_FALSE(fs::exists(bench.output()));

  for (const std::string& name : kReportFiles) {
    write_file(bench.output() / name, "mine");
    check(unchanged, {}, "no benchmark wrote it");
    CHECK(read_file(bench.output() / name) == "mine");
    fs::remove(bench.output() / name);
  }
}

}  // namespace
}  // namespace epiloom::test
