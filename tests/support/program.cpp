#include "program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "catch.hpp"
#include "epiloom/registry.hpp"

namespace epiloom::test {

Program::Program(const Arguments& arguments, const Arguments& environment, const fs::path& folder) {
  Arguments words{"env", "--chdir", folder, "EPILOOM_PLUGIN_PATH="};
  words.insert(words.end(), environment.begin(), environment.end());
  words.push_back(install_prefix() / "bin/epiloom");
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, logs_.path().c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "out", O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "err", O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting epiloom");
}

Program::~Program() {
  if (pid_ == 0) return;
  send(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Program::wait_for_file(const fs::path& path) const {
  while (!fs::exists(path)) {
    siginfo_t ended{};
    waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0 && !fs::exists(path)) {
      throw std::runtime_error("epiloom ended early: " + read_file(logs_ / "err"));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void Program::send(int signal) const {
  if (pid_ != 0) kill(pid_, signal);
}

Outcome Program::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(logs_ / "out"), read_file(logs_ / "err")};
}

Outcome run_program(const Arguments& arguments, const Arguments& environment) {
  return Program(arguments, environment).wait();
}

Arguments run_command(const std::string& pipeline, const fs::path& input, const fs::path& output,
                      const Arguments& more) {
  Arguments arguments{"run", pipeline, "--input", input, "--output", output};
  if (std::ranges::count(more, "--device") == 0) {
    arguments.insert(arguments.end(), {"--device", "cpu"});
  }
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

Json run_pipeline(const std::string& pipeline, const fs::path& input, const fs::path& output,
                  const Arguments& more, const Arguments& environment) {
  const Outcome outcome = run_program(run_command(pipeline, input, output, more), environment);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return Json::parse(read_file(output / "run.json"));
}

std::string refused_run(const std::string& pipeline, const fs::path& input, const fs::path& output,
                        const Arguments& more, const Arguments& environment) {
  Outcome outcome = run_program(run_command(pipeline, input, output, more), environment);
  INFO(outcome.err);
  CHECK(outcome.status == 2);
  CHECK_FALSE(fs::exists(output));
  return std::move(outcome.err);
}

int items_run(const Json& record, const std::string& stage) {
  const Json& counts = record.at("stages").at(stage);
  return counts.at("items").get<int>() - counts.at("items_reused").get<int>();
}

double metric(const Json& record, const std::string& stage, const std::string& name) {
  return record.at("stages").at(stage).at("metrics").at(name);
}

fs::path test_plugin_folder() { return install_prefix() / "lib/epiloom-tests"; }

Arguments with_test_plugins() { return {"EPILOOM_PLUGIN_PATH=" + test_plugin_folder().string()}; }

}  // namespace epiloom::test
