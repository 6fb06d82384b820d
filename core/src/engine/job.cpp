#include "epiloom/job.hpp"

#include <fmt/format.h>

#include <set>

#include "epiloom/build_info.hpp"
#include "epiloom/error.hpp"
#include "journal.hpp"
#include "reporter.hpp"
#include "reuse.hpp"
#include "scheduler.hpp"

namespace epiloom {

struct Job::State {
  class StagePlanner;

  State(Device device, const JobOptions& options)
      : device(std::move(device)),
        options(options),
        journal(options.output),
        reporter(options.observer) {}

  void refuse_overwriting() const;
  void disown_unwritten_files();
  void remove_unwanted_results() const;

  Device device;
  JobOptions options;
  Journal journal;
  Reporter reporter;
  Graph graph;
  std::vector<std::unique_ptr<Planner>> planners;
  std::mutex inputs_mutex;
  std::set<fs::path> inputs;
  std::vector<fs::path> outputs;
  std::vector<fs::path> reserved;
  std::optional<Forecast> forecast;
};

class Job::State::StagePlanner final : public Planner, public PreviewPlanner {
 public:
  StagePlanner(State& job, int stage) : job_(job), stage_(stage) {}

  void add_file(Work work, const fs::path& path,
                std::function<void(Task&, OutputFile&)> write) override {
    const auto run = [&job = job_, index = job_.graph.items.size(), write](Task& task) {
      const Item& item = job.graph.items[index];
      OutputFile file(item.path);
      write(task, file);
      job.journal.record_file(item.path, item.key, file.commit());
      return Record();
    };
    append({Item::Kind::file, stage_, std::move(work), run, path});
    job_.outputs.push_back(path);
  }

  void add_measurement(Work work, std::function<void(Task&)> measure) override {
    append({Item::Kind::measurement, stage_, std::move(work), [measure](Task& task) {
              measure(task);
              return Record();
            }});
  }

  void add_preview(Work work, bool demands, std::function<Bytes(Task&)> make,
                   std::shared_ptr<Bytes> preview) override {
    const auto run = [&job = job_, index = job_.graph.items.size(), make](Task& task) {
      const Item& item = job.graph.items[index];
      *item.preview = make(task);
      if (item.path.empty()) return Record();
      OutputFile file(item.path);
      file.write(std::as_bytes(std::span(*item.preview)));
      job.journal.record_file(item.path, item.key, file.commit());
      return Record();
    };
    append({Item::Kind::preview, stage_, std::move(work), run, {}, std::move(preview), demands});
  }

  Inspection inspect(const fs::path& path,
                     const std::function<std::string(std::string_view)>& summarize) override {
    Inspection inspection = job_.journal.inspect(path, node().identity.key.hex(), summarize);
    fs::path real = fs::canonical(path);
    const std::scoped_lock lock(job_.inputs_mutex);
    job_.inputs.insert(std::move(real));
    return inspection;
  }

  const Device& device() const override { return job_.device; }
  void count(const std::string& metric, double amount) override {
    node().status.metrics[metric] += amount;
  }
  void note(const std::string& message) override { job_.reporter.note(message); }
  void warn(const std::string& message) override { job_.reporter.warn(message); }

 private:
  StageNode& node() const { return job_.graph.stages[stage_]; }
  void leave_unlisted() override { node().is_listed = false; }

  ItemId add_record(Work work, std::function<Record(Task&)> compute) override {
    return append({Item::Kind::result, stage_, std::move(work), std::move(compute)});
  }

  ItemId append(Item item) {
    const auto index = static_cast<int>(job_.graph.items.size());
    for (const ItemId need : item.work.needs) {
      if (!need || need.index >= index)
        throw std::logic_error("an item needs one that is not there");
    }
    if (!names_.emplace(item.work.phase, item.work.name).second) {
      throw std::logic_error(
          fmt::format(R"(phase "{}" has two items "{}")", item.work.phase, item.work.name));
    }
    job_.graph.items.push_back(std::move(item));
    return {index};
  }

  State& job_;
  int stage_;
  std::set<std::pair<std::string, std::string>> names_;
};

void Job::State::refuse_overwriting() const {
  std::set<fs::path> seen;
  for (const fs::path& path : outputs) {
    std::error_code ignored;
    const fs::path real = fs::weakly_canonical(fs::absolute(path), ignored);
    const auto refuse = [&](const char* cause) {
      throw InputError(fmt::format("cannot write {}: {}", path.string(), cause));
    };
    if (!real.empty() && !seen.insert(real).second) refuse("two stages write it");
    if (options.replaces_files) continue;
    if (inputs.contains(real)) refuse("it is an input of this run; choose another --output");
    if (fs::exists(fs::symlink_status(path, ignored)) && !journal.owns(path)) {
      refuse(
          "it exists, and no run on this output folder wrote it; move it or choose another "
          "--output");
    }
  }
}

// What turns up under these names later is somebody else's.
void Job::State::disown_unwritten_files() {
  for (const fs::path& path : outputs) {
    if (std::error_code ignored; !fs::exists(path, ignored)) journal.disown(path);
  }
}

// Results that were only spilled, and checkpoints of items that this job does not have.
void Job::State::remove_unwanted_results() const {
  std::set<fs::path> checkpoints;
  for (const Item& item : graph.items) {
    if (item.work.checkpoint || item.preview) checkpoints.insert(item.path);
  }
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(journal.results_folder(), ignored)) {
    const bool is_of_another_job = std::ranges::any_of(options.other_stages, [&](const auto& id) {
      return entry.path().filename().string().starts_with(results_prefix(id));
    });
    if (!checkpoints.contains(entry.path()) && !is_of_another_job)
      fs::remove(entry.path(), ignored);
  }
}

Job::Job(const Device& device, const JobOptions& options)
    : state_(std::make_unique<State>(device, options)) {}

Job::~Job() = default;

Planner& Job::add_stage(const StageIdentity& stage) {
  const auto index = static_cast<int>(state_->graph.stages.size());
  state_->graph.stages.push_back({.identity = stage, .status = {.id = stage.id}});
  return *state_->planners.emplace_back(std::make_unique<State::StagePlanner>(*state_, index));
}

PreviewPlanner& PreviewPlanner::beside(const std::string& stage, Job& job) {
  auto& planner = dynamic_cast<PreviewPlanner&>(job.add_stage({stage, Key().add(EPILOOM_VERSION)}));
  planner.leave_unlisted();
  return planner;
}

void Job::reserve_file(const fs::path& path) {
  state_->outputs.push_back(path);
  state_->reserved.push_back(path);
}

Forecast Job::prepare() {
  State& state = *state_;
  if (state.forecast) return *state.forecast;
  state.refuse_overwriting();
  const Backend backend = state.device.backend();
  if (const std::string reason = state.device.fallback_reason(); !reason.empty()) {
    state.reporter.note("using the CPU: " + reason);
  }
  for (StageNode& stage : state.graph.stages) {
    stage.status.backend = stage.identity.runs_on_cuda ? backend : Backend::cpu;
  }
  decide_what_runs(state.graph, state.journal);
  for (const Item& item : state.graph.items) {  // What was wrong with a reused result still is.
    if (item.kind != Item::Kind::measurement || item.to_run) continue;
    for (const std::string& warning : state.journal.warnings_of(item)) state.reporter.warn(warning);
  }
  return state.forecast.emplace(forecast(state.graph));
}

void Job::run() {
  prepare();
  State& state = *state_;
  for (const fs::path& path : state.outputs) {
    if (!state.journal.owns(path)) state.journal.claim(path);
  }
  state.journal.open();
  for (const fs::path& path : state.reserved) fs::remove(path);
  const std::size_t host_limit_bytes =
      state.options.memory_bytes.value_or(state.device.free_bytes(Memory::host) / 2);
  try {
    Scheduler(state.graph, state.device, state.journal, state.reporter, host_limit_bytes)
        .run(state.options.traces);
  } catch (...) {
    state.disown_unwritten_files();
    throw;
  }
  state.remove_unwanted_results();
}

JobStatus Job::status() const { return state_->reporter.status(state_->graph); }

}  // namespace epiloom
