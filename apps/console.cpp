#include "console.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <iostream>

namespace epiloom::cli {
namespace {

constexpr int kBarWidth = 30;
constexpr std::chrono::seconds kLogInterval{10};

std::string format_duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::note(const std::string& message) {
  erase_bars();
  std::cerr << message << '\n';
}

void Console::progress(const JobStatus& status) {
  std::vector<std::string> lines;
  for (const StageStatus& stage : status.stages) {
    if (stage.items == stage.items_reused) continue;
    const std::string filled(std::lround(stage.fraction_done * kBarWidth), '#');
    const double percent = 100 * stage.fraction_done;
    lines.push_back(is_terminal_ ? fmt::format("{:<12.12} [{:<{}}] {:3.0f}%  {}/{}", stage.id,
                                               filled, kBarWidth, percent,
                                               stage.items_reused + stage.items_done, stage.items)
                                 : fmt::format("{} {:.0f}%", stage.id, percent));
  }
  if (status.seconds_left)
    lines.push_back(fmt::format("about {} left", format_duration(*status.seconds_left)));

  if (is_terminal_) {
    erase_bars();
    std::cerr << fmt::format("{}\n", fmt::join(lines, "\n"));
    bar_lines_ = static_cast<int>(lines.size());
  } else if (const auto now = std::chrono::steady_clock::now(); now - last_line_ >= kLogInterval) {
    last_line_ = now;
    note(fmt::format("{}", fmt::join(lines, ", ")));
  }
}

void Console::erase_bars() {
  if (bar_lines_ > 0) std::cerr << "\r\033[" << bar_lines_ << "A\033[J";
  bar_lines_ = 0;
}

std::string format_bytes(std::size_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1U << 20U);
  return mebibytes < 1024 ? fmt::format("{:.0f} MiB", mebibytes)
                          : fmt::format("{:.1f} GiB", mebibytes / 1024);
}

}  // namespace epiloom::cli
