#pragma once

#include <chrono>

#include "epiloom/job.hpp"

namespace epiloom::cli {

/// Shows a job on stderr: bars on a terminal, and a line now and then in a log.
class Console final : public Observer {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override { erase_bars(); }

  void note(const std::string& message) override;
  void warn(const std::string& message) override { note("warning: " + message); }
  void progress(const JobStatus& status) override;

 private:
  void erase_bars();

  bool is_terminal_;
  int bar_lines_ = 0;
  std::chrono::steady_clock::time_point last_line_ = std::chrono::steady_clock::now();
};

std::string format_bytes(std::size_t bytes);

}  // namespace epiloom::cli
