#include "process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <fstream>
#include <sstream>
#include <thread>

namespace epiloom::exec {
namespace {

constexpr std::chrono::milliseconds kPollInterval{2};
constexpr std::size_t kLinesShown = 8;
constexpr int kNotStarted = 127;

/// In the new process, where only system calls are safe.
[[noreturn]] void become(const char* program, char* const* arguments, const char* log) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // Or it would write into the folder of the next run.
  const int output = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
      dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
    execv(program, arguments);
  }
  const std::string_view cause = strerrordesc_np(errno);
  std::ignore = write(output, cause.data(), cause.size());
  _exit(kNotStarted);
}

/// A running program. It and all that it started end with this object.
class Child {
 public:
  Child(const fs::path& program, std::vector<std::string>& arguments, const fs::path& log) {
    std::vector<char*> pointers(arguments.size() + 1);
    std::ranges::transform(arguments, pointers.begin(), [](auto& text) { return text.data(); });
    pid_ = fork();
    if (pid_ == 0) become(program.c_str(), pointers.data(), log.c_str());
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), program);
    setpgid(pid_, pid_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  std::optional<siginfo_t> ending() const {
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot wait for the program");
    }
    return info.si_pid == 0 ? std::nullopt : std::optional(info);
  }

  // `rusage` would count this process's own pages, from before `execv`.
  std::size_t peak_bytes() const {
    std::ifstream status(fmt::format("/proc/{}/status", pid_));
    std::size_t kibibytes = 0;
    for (std::string word; status >> word && word != "VmHWM:";) continue;
    status >> kibibytes;
    return kibibytes * 1024;
  }

 private:
  pid_t pid_ = 0;
};

std::string last_lines(const fs::path& log) {
  std::ifstream file(log);
  std::deque<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) lines.push_back("\n  " + line);
    if (lines.size() > kLinesShown) lines.pop_front();
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

}  // namespace

std::optional<fs::path> find_program(const std::string& name) {
  const auto runs = [](const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) {
    return runs(name) ? std::optional<fs::path>(name) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && runs(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return std::nullopt;
}

std::size_t run_program(const fs::path& program, std::vector<std::string> arguments,
                        const fs::path& log, const Device& device) {
  const Child child(program, arguments, log);
  std::size_t peak_bytes = 0;
  std::optional<siginfo_t> ending;
  while (!(ending = child.ending())) {
    device.throw_if_interrupted();
    std::this_thread::sleep_for(kPollInterval);
    if (const std::size_t bytes = child.peak_bytes(); bytes > 0) peak_bytes = bytes;
  }
  const bool exited = ending->si_code == CLD_EXITED;
  if (exited && ending->si_status == 0) return peak_bytes;
  throw ProgramFailed(fmt::format("{} {} {}; {} ends with:{}", program.string(),
                                  exited ? "exited with status" : "was ended by signal",
                                  ending->si_status, log.string(), last_lines(log)));
}

}  // namespace epiloom::exec
