#include "pages/previews.hpp"
#include "pages/report_page.hpp"
#include "pages/trace.hpp"
#include "pipeline_steps.hpp"
#include "rounds.hpp"

namespace epiloom {
namespace {

constexpr int kRecordVersion = 1;
constexpr const char* kRecordName = "run.json";
constexpr const char* kReportName = "report.html";
constexpr const char* kTraceName = "trace.json";

/// None for a stage that is not planned yet.
const StageStatus* status_of(const Pipeline::Step& step, const JobStatus& status) {
  const auto found = std::ranges::find(status.stages, step.id, &StageStatus::id);
  return found == status.stages.end() ? nullptr : &*found;
}

Json describe_work(const StageStatus& status) {
  return {{"device", to_string(status.backend)},
          {"items", status.items},
          {"items_reused", status.items_reused}};
}

}  // namespace

struct PipelineRun::State {
  State(Pipeline pipeline, const Registry& registry, const Device& device,
        const JobOptions& options)
      : device(device),
        output(options.output),
        traces(options.traces),
        rounds(std::move(pipeline), registry, device, options,
               std::bind_front(&State::extend, this)) {}

  void extend(Job& job, const Pipeline& part, const std::map<std::string, Ports>& outputs) {
    job.reserve_file(output / kRecordName);
    job.reserve_file(output / kReportName);
    if (traces) job.reserve_file(output / kTraceName);
    previews.add(job, part, outputs);
  }
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  Device device;
  fs::path output;
  bool traces;
  Previews previews = Previews::for_run();
  Rounds rounds;
};

PipelineRun::PipelineRun(Pipeline pipeline, const Registry& registry, const Device& device,
                         const JobOptions& options)
    : state_(std::make_unique<State>(std::move(pipeline), registry, device, options)) {}

PipelineRun::~PipelineRun() = default;

Json PipelineRun::describe() const {
  const Rounds& rounds = state_->rounds;
  const JobStatus status = rounds.status();
  Json stages = Json::object();
  for (const Pipeline::Step& step : rounds.pipeline().steps) {
    Json& stage = stages[step.id] = {{"type", step.type.name}};
    if (const auto programs = rounds.stage(step.id).programs(); !programs.empty()) {
      stage["programs"] = programs;
    }
    const StageStatus* planned = status_of(step, status);
    if (planned == nullptr) continue;
    stage.update(describe_work(*planned));
    stage["phases"] = Json::array();
    for (const PhaseStatus& phase : planned->phases) {
      stage["phases"].push_back(
          {{"name", phase.name}, {"items", phase.items}, {"items_reused", phase.items_reused}});
    }
  }
  return {{"pipeline", rounds.pipeline().to_json()},
          {"device", describe_device(state_->device)},
          {"stages", stages},
          {"memory_bytes", rounds.forecast().memory_bytes},
          {"disk_bytes", rounds.forecast().disk_bytes},
          {"warnings", status.warnings}};
}

Json PipelineRun::run() {
  Rounds& rounds = state_->rounds;
  rounds.run();
  const JobStatus status = rounds.status();
  Json stages = Json::object();
  for (const Pipeline::Step& step : rounds.pipeline().steps) {
    const StageStatus& done = *status_of(step, status);
    Json& stage = stages[step.id] = {{"type", step.type.name}};
    stage.update(describe_work(done));
    stage.update({{"seconds", done.seconds},
                  {"peak_host_bytes", done.peak_host_bytes},
                  {"peak_device_bytes", done.peak_device_bytes},
                  {"metrics", done.metrics}});
  }
  Json record{{"version", kRecordVersion},
              {"versions", {{"epiloom", EPILOOM_VERSION}, {"plugins", rounds.plugin_versions()}}},
              {"pipeline", rounds.pipeline().to_json()},
              {"device", describe_device(state_->device)},
              {"seconds", state_->seconds()},
              {"stages", stages},
              {"warnings", status.warnings}};
  Span reporting{.phase = kReportName, .start = std::chrono::steady_clock::now()};
  write_report_page(state_->output / kReportName, record, status, state_->previews.take());
  reporting.end = std::chrono::steady_clock::now();
  record["seconds"] = state_->seconds();
  if (state_->traces) write_trace(state_->output / kTraceName, status, state_->start, reporting);
  write_file(state_->output / kRecordName, to_text(record));
  return record;
}

}  // namespace epiloom
