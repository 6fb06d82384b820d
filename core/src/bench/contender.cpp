#include "contender.hpp"

#include "../pages/previews.hpp"
#include "../pipeline_steps.hpp"
#include "epiloom/error.hpp"
#include "tapped_planner.hpp"

namespace epiloom::benchmarking {

constexpr const char* kProgramBytes = "peak_program_bytes";

Pipeline independent_part(Pipeline pipeline, const std::string& stage) {
  std::set<std::string> left_out{stage};
  for (const Pipeline::Step& step : pipeline.steps) {
    if (step.round > 0 || step.type.interface.outputs.empty()) left_out.insert(step.id);
    for (const auto& [name, source] : step.inputs) {
      if (left_out.contains(source.stage)) left_out.insert(step.id);
    }
  }
  std::erase_if(pipeline.steps, [&](const auto& step) { return left_out.contains(step.id); });
  return pipeline;
}

Contender::Contender(const Config& config, const Alternative& alternative, Pipeline pipeline,
                     const Registry& registry, Device device, HeldStages& held)
    : config_(config),
      alternative_(alternative),
      pipeline_(std::move(pipeline)),
      device_(std::move(device)),
      held_(held),
      held_outputs_(held.hold(independent_part(pipeline_, config.stage))) {
  for (const Pipeline::Step& step : pipeline_.steps) {
    if (held_outputs_.contains(step.id)) continue;
    stages_[step.id] =
        with_context(place_of(step), [&] { return registry.create(step.type.name, step.options); });
  }
  if (!alternative.scratch.empty() && programs().empty()) {
    throw InputError("the stage comes \"after\" others, but none of them runs a program to time");
  }
}

Contender::~Contender() {
  std::error_code ignored;
  if (!alternative_.scratch.empty()) fs::remove_all(alternative_.scratch, ignored);
}

Json Contender::programs() const {
  Json commands = Json::array();
  for (const Pipeline::Step& step : pipeline_.steps) {
    if (!stages_.contains(step.id)) continue;
    for (const auto& command : stages_.at(step.id)->programs()) commands.push_back(command);
  }
  return commands;
}

Outputs Contender::plan(Job& job, const Pipeline& part, bool writes_files) const {
  held_.replay(job);
  Outputs outputs = held_outputs_;
  for (const Pipeline::Step& step : part.steps) {
    if (held_outputs_.contains(step.id)) continue;
    const Stage& stage = *stages_.at(step.id);
    Planner& planner = job.add_stage({step.id, Key().add(step.id), stage.runs_on_cuda});
    TappedPlanner without_files(planner);
    outputs[step.id] = with_context(place_of(step), [&] {
      return stage.plan(writes_files ? planner : without_files, inputs_of(step, outputs));
    });
  }
  return outputs;
}

JobStatus Contender::run_timed(LoneStage& lone) {
  if (!alternative_.scratch.empty()) return run_programs();
  const Stage& stage = *stages_.at(config_.stage);
  const Ports inputs = inputs_of(step_of(pipeline_, config_.stage), held_outputs_);
  if (!alternative_.placement) return lone.run(stage, inputs, device_);
  if (!placed_) placed_.emplace(Stream(device_), *alternative_.placement, held_.results());
  return placed_->run(stage, inputs);
}

// Each run starts in an empty folder: nothing is reused, and no program sees what one left there.
JobStatus Contender::run_programs() const {
  fs::remove_all(alternative_.scratch);
  const Pipeline::Step& reader = step_of(pipeline_, config_.stage);
  const Pipeline outside = pipeline_.needed_for(reader.after, true);
  StageStatus timed;
  std::vector<std::string> warnings;
  for (int round = 0; round < reader.round; ++round) {
    std::vector<std::string> ids;
    for (const Pipeline::Step& step : outside.steps) {
      if (step.round == round) ids.push_back(step.id);
    }
    Job job(device_, {.output = alternative_.scratch});
    plan(job, outside.needed_for(ids), true);
    job.run();
    const JobStatus status = job.status();
    warnings.insert(warnings.end(), status.warnings.begin(), status.warnings.end());
    for (const StageStatus& stage : std::span(status.stages).subspan(1)) {  // After the replay.
      if (stages_.at(stage.id)->programs().empty()) continue;
      timed.seconds += stage.seconds;
      for (const auto& [name, peak] : stage.metrics) {
        timed.metrics[name] = std::max(timed.metrics[name], peak);
      }
    }
  }
  if (timed.metrics.contains(kProgramBytes)) {
    timed.peak_host_bytes = static_cast<std::size_t>(timed.metrics[kProgramBytes]);
  }
  return {{timed}, warnings};
}

Contender::Assessment Contender::assess() const {
  Assessment assessment;
  Job job(device_);
  const Pipeline part = pipeline_.needed_for(config_.goals());
  const Outputs outputs = plan(job, part, false);
  Previews previews = Previews::for_bench(config_.inputs.size() * config_.alternatives.size());
  for (const std::string& id : config_.goals()) {
    previews.add(job, id, inputs_of(step_of(part, id), outputs), outputs.at(id));
  }
  job.run();
  assessment.previews = previews.take();
  const JobStatus status = job.status();
  for (const StageStatus& stage : status.stages) {
    if (stage.id == config_.score) assessment.scores = stage.metrics;
    if (stage.id == config_.stage) assessment.own_metrics = stage.metrics;
  }
  assessment.warnings = status.warnings;
  return assessment;
}

}  // namespace epiloom::benchmarking
