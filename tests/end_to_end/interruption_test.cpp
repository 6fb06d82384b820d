#include <csignal>

#include "support/catch.hpp"
#include "support/program.hpp"
#include "support/stages.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

/// A pipeline that writes 0, 10 and 20 to `n/0`, `n/1` and `n/2`, and can be held halfway.
struct NumbersRun {
  /// With `base`, it extends that pipeline.
  explicit NumbersRun(const std::string& base = "") {
    Json content = Json::parse(R"({"version": 1, "stages": {
        "make": {"type": "multiples"},
        "write": {"type": "write_numbers", "inputs": {"numbers": "make"}, "path": "${output}/n"}}})");
    if (!base.empty()) content["extends"] = base;
    write_file(pipeline, content.dump());
  }
  Arguments command(const Arguments& more) const {
    return run_command(pipeline, input, output, more);
  }
  Json finish() const { return run_pipeline(pipeline, input, output, {}, with_test_plugins()); }

  TempFolder folder;
  fs::path pipeline = folder / "numbers.json";
  fs::path input = folder / "in";
  fs::path output = folder / "out";
};

const Arguments kStallAtSecond{"--threads", "1", "--set", "write.stall_at=1"};

void check_goes_on_from_second(const NumbersRun& run) {
  CHECK_FALSE(fs::exists(run.output / "run.json"));
  CHECK_FALSE(fs::exists(run.output / "n/1"));
  CHECK(items_run(run.finish(), "write") == 2);
  CHECK(files_in(run.output / "n") == Names{"0", "1", "2"});
  CHECK(read_file(run.output / "n/1") == "10\n");
}

TEST_CASE("a stage that throws is named with its plugin, whatever it throws", "[interruption]") {
  const NumbersRun run;
  const auto [setting, cause] = GENERATE(std::pair("write.fail_at=1", "it broke"),
                                         std::pair("write.fail_at=51", "not a std::exception"));
  const Outcome outcome = run_program(run.command({"--set", setting}), with_test_plugins());
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Has(R"(stage "write", 1: )") && Has(cause) && Has("numbers.so"));
}

TEST_CASE("a signal stops a run cleanly and the same command goes on", "[interruption]") {
  const NumbersRun run;
  Program program(run.command(kStallAtSecond), with_test_plugins());
  program.wait_for_file(run.output / "n.stalled");
  program.send(GENERATE(SIGINT, SIGTERM));
  const Outcome outcome = program.wait();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Has("interrupted"));
  CHECK(files_in(run.output / "n") == Names{"0"});
  check_goes_on_from_second(run);
}

TEST_CASE("the run after a kill replaces the half-written file", "[interruption]") {
  const NumbersRun run;
  Program program(run.command(kStallAtSecond), with_test_plugins());
  program.wait_for_file(run.output / "n.stalled");
  program.send(SIGKILL);
  CHECK(program.wait().status == 128 + SIGKILL);
  check_goes_on_from_second(run);
}

TEST_CASE("a stage that fails exits with 1 and leaves nothing half-written", "[interruption]") {
  const NumbersRun run;
  const Outcome outcome =
      run_program(run.command({"--threads", "1", "--set", "write.fail_at=1"}), with_test_plugins());
  CHECK(outcome.status == 1);
  CHECK(outcome.err == "epiloom: stage \"write\", 1: it broke\n  in " +
                           (test_plugin_folder() / "numbers.so").string() + '\n');
  CHECK(files_in(run.output / "n") == Names{"0"});
  check_goes_on_from_second(run);
}

TEST_CASE("a second run on a folder in use is refused", "[interruption]") {
  const NumbersRun run;
  const Program first(run.command(kStallAtSecond), with_test_plugins());
  first.wait_for_file(run.output / "n.stalled");
  const Outcome second = run_program(run.command({}), with_test_plugins());
  CHECK(second.status == 2);
  CHECK_THAT(second.err, Has("another run is writing to"));
}

TEST_CASE("an interrupted reconstruction ends with the same bytes", "[interruption]") {
  const NumbersRun run("dense");
  write_workspace(run.input, plane_scene());
  run.finish();
  const Snapshot uninterrupted = snapshot(run.output);
  fs::remove_all(run.output);

  // One thread stalls, so the run is still there for the signal however fast the other is.
  Program program(run.command({"--threads", "2", "--memory", "0", "--set", "write.stall_at=0"}),
                  with_test_plugins());
  program.wait_for_file(run.output / "n.stalled");
  program.wait_for_file(map_file(run.output, "depth", "0.png"));
  program.send(SIGINT);
  CHECK(program.wait().status == 1);
  fs::remove(run.output / "n.stalled");
  for (const auto& [name, hash] : snapshot(run.output)) CHECK(uninterrupted.at(name) == hash);

  CHECK(items_run(run.finish(), "save_depth") < 8);
  CHECK(differences(uninterrupted, snapshot(run.output)) == Names{});
}

}  // namespace
}  // namespace epiloom::test
