#include "trace.hpp"

#include <fmt/format.h>

#include <set>

#include "epiloom/options.hpp"

namespace epiloom {

void write_trace(const fs::path& path, const JobStatus& status,
                 std::chrono::steady_clock::time_point start, const Span& last) {
  constexpr int kMainTrack = 1;
  OutputFile file(path);
  const char* separator = "{\"traceEvents\": [\n";
  const auto write = [&](Json event, int track) {
    event.update({{"pid", 1}, {"tid", track}});
    file.write(separator + event.dump(-1, ' ', false, Json::error_handler_t::replace));
    separator = ",\n";
  };
  const auto name = [&](const char* what, const std::string& text, int track) {
    write({{"ph", "M"}, {"name", what}, {"args", {{"name", text}}}}, track);
  };
  // Whole microseconds, so that rounding cannot make neighbours overlap.
  const auto microseconds = [&](std::chrono::steady_clock::time_point time) {
    return std::chrono::duration_cast<std::chrono::microseconds>(time - start).count();
  };
  const auto event = [&](const std::string& title, const std::string& stage, const Span& span) {
    return Json{{"ph", "X"},
                {"name", title},
                {"cat", stage},
                {"ts", microseconds(span.start)},
                {"dur", microseconds(span.end) - microseconds(span.start)},
                {"args", {{"item", span.name}}}};
  };

  name("process_name", "epiloom", kMainTrack);
  name("thread_name", "main", kMainTrack);
  std::set<int> workers;
  for (const StageStatus& stage : status.stages) {
    for (const Span& span : stage.spans) {
      const int track = kMainTrack + 1 + span.worker;
      if (workers.insert(span.worker).second) {
        name("thread_name", fmt::format("worker {}", span.worker), track);
      }
      write(event(span.phase.empty() ? stage.id : stage.id + ": " + span.phase, stage.id, span),
            track);
    }
  }
  write(event(last.phase, "run", last), kMainTrack);
  file.write("\n]}\n");
  file.commit();
}

}  // namespace epiloom
