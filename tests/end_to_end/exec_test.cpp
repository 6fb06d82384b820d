#include <csignal>
#include <thread>

#include "support/catch.hpp"
#include "support/plane_run.hpp"

namespace epiloom::test {
namespace {

/// A pipeline whose stage `tool` runs commands on the folder `in`.
struct ExecRun {
  explicit ExecRun(const std::vector<Arguments>& commands) {
    write_file(input / "a.txt", "one");
    const Json tool{{"type", "exec"},
                    {"commands", commands},
                    {"reads", Json::array({"${input}"})},
                    {"writes", "${output}/made"}};
    write_file(pipeline, Json{{"version", 1}, {"stages", {{"tool", tool}}}}.dump());
  }
  Arguments command(const Arguments& more = {}) const {
    return run_command(pipeline, input, output, more);
  }
  int runs() const { return items_run(run_pipeline(pipeline, input, output), "tool"); }

  TempFolder folder;
  fs::path pipeline = folder / "tool.json";
  fs::path input = folder / "in";
  fs::path output = folder / "out";
  fs::path made = output / "made";
};

const std::vector<Arguments> kCopy{{"cp", "${input}/a.txt", "${output}/made/b.txt"}};

TEST_CASE("exec hands each argument over as it is", "[exec]") {
  const ExecRun run({{"printf", "[%s]", "a b", "$(touch x); *", "", "'"}, {"printf", "next"}});
  run.runs();
  CHECK(read_file(run.made / "exec.log") == "[a b][$(touch x); *][][']next");
}

TEST_CASE("plan shows the programs of a pipeline and runs none", "[exec]") {
  const ExecRun run(kCopy);
  Arguments command = run.command();
  command.front() = "plan";
  CHECK_THAT(run_program(command).out, Has(R"(runs an outside program: ["cp",)"));
  command.emplace_back("--json");
  CHECK(Json::parse(run_program(command).out)["stages"]["tool"]["programs"][0][0] == "cp");
  CHECK_FALSE(fs::exists(run.output));
}

TEST_CASE("exec runs again only when its inputs or its results changed", "[exec]") {
  const ExecRun run(kCopy);
  CHECK(run.runs() == 1);
  CHECK(run.runs() == 0);
  SECTION("an input") { write_file(run.input / "a.txt", "two"); }
  SECTION("a new input") { write_file(run.input / "sub/c.txt", ""); }
  SECTION("a damaged result") { write_file(run.made / "b.txt", "on"); }
  SECTION("a lost result") { fs::remove(run.made / "b.txt"); }
  SECTION("a lost folder") { fs::remove_all(run.made); }
  CHECK(run.runs() == 1);
  CHECK(read_file(run.made / "b.txt") == read_file(run.input / "a.txt"));
  CHECK(run.runs() == 0);
}

TEST_CASE("exec empties no folder that holds the files of others", "[exec]") {
  const ExecRun run(kCopy);
  if (GENERATE(false, true)) run.runs();
  write_file(run.made / "mine.txt", "keep");
  write_file(run.input / "a.txt", "two");
  const Outcome outcome = run_program(run.command());
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Has("cannot empty " + run.made.string()));
  CHECK(read_file(run.made / "mine.txt") == "keep");
}

TEST_CASE("exec refuses what it cannot run before it writes", "[exec]") {
  const ExecRun run(kCopy);
  const auto refusal = [&](const std::string& setting) {
    return refused_run(run.pipeline, run.input, run.output,
                       {"--set", "tool." + setting, "--set", "tool.if_missing=get it"});
  };
  CHECK_THAT(refusal(R"(commands=[["no such tool"]])"),
             Has(R"("no such tool" is not installed)") && Has("; get it"));
  CHECK_THAT(refusal(R"(commands=["cp"])"), Has("must be a list of lists of strings"));
  CHECK_THAT(refusal("commands=[[]]"), Has("starts with its program"));
  CHECK_THAT(refusal("reads=${input}/b.txt"), Has("b.txt: No such file"));
  CHECK_THAT(refusal("writes=${input}/.."), Has(R"(must lie outside "writes")"));
}

TEST_CASE("a program that fails stops the run with its last words", "[exec]") {
  const ExecRun run({{"ls", "${input}/absent"}, kCopy.front()});
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Outcome outcome = run_program(run.command());
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, Has("ls exited with status 2") && Has("absent"));
    CHECK_FALSE(fs::exists(run.made / "b.txt"));
  }
}

TEST_CASE("the fallback starts in an empty folder, and ignored files change nothing", "[exec]") {
  const ExecRun run({kCopy.front(), {"false"}});
  const Arguments more{"--set", R"(tool.fallback=[["printf", "again"]])", "--set",
                       "tool.ignores=.md"};
  run_pipeline(run.pipeline, run.input, run.output, more);
  CHECK(read_file(run.made / "exec.log") == "again");
  CHECK_FALSE(fs::exists(run.made / "b.txt"));
  write_file(run.input / "notes.MD", "");
  CHECK(items_run(run_pipeline(run.pipeline, run.input, run.output, more), "tool") == 0);
}

TEST_CASE("a program does not outlive its run", "[exec]") {
  const ExecRun run(
      {{"sh", "-c", R"(echo $$ >"$0~" && mv "$0~" "$0" && exec sleep 600)", "${output}/made/pid"}});
  Program program(run.command());
  program.wait_for_file(run.made / "pid");
  const fs::path process = "/proc/" + std::to_string(std::stoi(read_file(run.made / "pid")));
  program.send(GENERATE(SIGTERM, SIGKILL));
  CHECK(program.wait().status != 0);
  for (int wait = 0; wait < 3000 && fs::exists(process / "exe"); ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  CHECK_FALSE(fs::exists(process / "exe"));
}

TEST_CASE("stages after exec read its files and take earlier results too", "[exec]") {
  const PlaneRun run;
  run.write();
  const fs::path pipeline = run.folder / "copied.json";
  write_file(pipeline, R"({"version": 1, "extends": "fuse", "stages": {
      "maps": {"type": "read_depth", "inputs": {"scene": "views"}, "path": "${input}"},
      "export": {"type": "write_depth", "inputs": {"scene": "views", "depth": "maps"},
                 "path": "${output}/a"},
      "copy": {"type": "exec", "after": ["export"], "reads": ["${output}/a"], "writes": "${output}/b",
               "commands": [["cp", "-r", "${output}/a/stereo", "${output}/b"]]},
      "depth": {"after": ["copy"], "path": "${output}/b"}}})");
  Arguments plan = run_command(pipeline, run.input, run.output);
  plan.front() = "plan";
  CHECK_THAT(run_program(plan).out, Has("waits for the files") && Has("runs an outside program"));

  const Json first = run.run(pipeline);
  CHECK(fraction_on_plane(run.cloud(), kNearPlane) == 1);
  CHECK(metric(first, "scene", "views") == run.scene.model.view_count());  // Planned three times.
  CHECK_THAT(run_program(plan).out, !Has("waits for the files"));
  const Json second = run.run(pipeline);
  for (const auto& stage : second["stages"].items()) CHECK(items_run(second, stage.key()) == 0);

  write_file(pipeline,
             R"({"version": 1, "extends": "fuse", "stages": {"scene": {"after": ["save"]}}})");
  CHECK_THAT(run_program(plan).err, Has("form a cycle"));
}

}  // namespace
}  // namespace epiloom::test
