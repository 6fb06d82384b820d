#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>

#include "epiloom/work.hpp"

namespace epiloom {

struct PhaseStatus {
  std::string name;
  int items = 0;
  int items_reused = 0;
};

/// When an item ran, and on which of the job's workers.
struct Span {
  std::string phase;
  std::string name;
  int worker = 0;
  std::chrono::steady_clock::time_point start, end;
};

struct StageStatus {
  std::string id;
  Backend backend = Backend::cpu;
  std::vector<PhaseStatus> phases;
  int items = 0;
  int items_reused = 0;  ///< Those that an earlier run made unnecessary.
  int items_done = 0;
  double fraction_done = 0;  ///< Of the effort that this run has to spend on it.
  double seconds = 0;        ///< Wall time during which it had an item running.
  std::size_t peak_host_bytes = 0;
  std::size_t peak_device_bytes = 0;
  std::map<std::string, double> metrics;
  std::vector<CostSample> convergence;  ///< Also of reused items.
  std::vector<Span> spans;              ///< With `JobOptions::traces`.
};

struct JobStatus {
  std::vector<StageStatus> stages;
  std::vector<std::string> warnings;
  std::optional<double> seconds_left;
};

/// What the work that is left will take.
struct Forecast {
  std::size_t memory_bytes = 0;  ///< To keep each result until its last use. Less is only slower.
  std::size_t disk_bytes = 0;
};

/// Hears from a job, one call at a time.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void note(const std::string& /*message*/) {}
  virtual void warn(const std::string& /*message*/) {}
  virtual void progress(const JobStatus& /*status*/) {}
};

struct JobOptions {
  /// Where files, checkpoints and the journal go. Without it the job stays in memory.
  fs::path output;
  /// The most host memory for results that wait for their next use. Default: half of what is free.
  std::optional<std::size_t> memory_bytes;
  Observer* observer = nullptr;
  bool traces = false;  ///< Fill `StageStatus::spans`.
  /// Work in place, as COLMAP's commands do: files may replace inputs, and those of others.
  bool replaces_files = false;
  /// The stages of other jobs on the same output folder, whose checkpoints it leaves alone.
  std::vector<std::string> other_stages;
};

struct StageIdentity {
  std::string id;
  Key key;  ///< Covers its type, version and options.
  bool runs_on_cuda = true;
  std::string plugin;  ///< Its library's path, for messages.
};

/// The work items of any number of stages: plans them, then runs those that are not up to date.
class Job {
 public:
  explicit Job(const Device& device, const JobOptions& options = {});
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// The planner lives as long as the job.
  Planner& add_stage(const StageIdentity& stage);
  /// Declares a file that the caller writes after the run. Its old version goes when the run
  /// starts.
  void reserve_file(const fs::path& path);

  /// Finds out what is up to date, and refuses to overwrite files of others. Writes nothing.
  Forecast prepare();
  /// Prepares if that is still to do, and runs. A job runs once.
  void run();
  JobStatus status() const;

  /// Runs the job and returns these results in host memory; empty ones for false entries.
  template <class T>
  std::vector<T> run_for(const std::vector<Pending<T>>& results) {
    std::vector<T> values(results.size());
    Planner& planner = add_stage({.id = "results", .runs_on_cuda = false});
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i]) continue;
      planner.add_measurement({.name = std::to_string(i), .needs = {results[i]}},
                              [&, i](Task& task) { values[i] = task.get(results[i]); });
    }
    run();
    return values;
  }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace epiloom
