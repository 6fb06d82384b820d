#include "rounds.hpp"

#include "epiloom/error.hpp"
#include "epiloom/linear_system_builder.hpp"
#include "pipeline_steps.hpp"

namespace epiloom {
namespace {

/// The stage's own, and its builder's.
std::vector<const PluginInfo*> plugins_of(const Pipeline::Step& step, const Stage& stage,
                                          const Registry& registry) {
  std::vector plugins{&registry.plugin_of(step.type.name)};
  if (const auto* user = dynamic_cast<const UsesBuilder*>(&stage); user && user->builder) {
    plugins.push_back(&registry.plugin_of(step.options.at("builder")));
  }
  return plugins;
}

/// Adds what an earlier round did of the same stage.
void carry_over(const StageStatus& earlier, StageStatus& stage) {
  const int items_run = std::max(earlier.items_done, stage.items - stage.items_reused);
  if (earlier.items > stage.items) {
    stage.items = earlier.items;
    stage.phases = earlier.phases;
  }
  stage.items_reused = stage.items - items_run;
  stage.items_done = std::max(earlier.items_done, stage.items_done);
  stage.seconds += earlier.seconds;
  stage.peak_host_bytes = std::max(earlier.peak_host_bytes, stage.peak_host_bytes);
  stage.peak_device_bytes = std::max(earlier.peak_device_bytes, stage.peak_device_bytes);
  stage.metrics.insert(earlier.metrics.begin(), earlier.metrics.end());
  if (stage.convergence.empty()) stage.convergence = earlier.convergence;
  stage.spans.insert(stage.spans.begin(), earlier.spans.begin(), earlier.spans.end());
}

bool is_all_reused(const JobStatus& status) {
  return std::ranges::all_of(status.stages,
                             [](const auto& stage) { return stage.items == stage.items_reused; });
}

}  // namespace

bool Rounds::Listener::is_news(const std::string& message) {
  said_.insert(message);
  return observer_ != nullptr && !said_before_.contains(message);
}

void Rounds::Listener::note(const std::string& message) {
  if (is_news(message)) observer_->note(message);
}

void Rounds::Listener::warn(const std::string& message) {
  if (is_news(message)) observer_->warn(message);
}

void Rounds::Listener::progress(const JobStatus& status) {
  if (observer_ != nullptr) observer_->progress(status);
}

Rounds::Rounds(Pipeline pipeline, const Registry& registry, Device device, JobOptions options,
               Extension extend)
    : pipeline_(std::move(pipeline)),
      device_(std::move(device)),
      options_(std::move(options)),
      extend_(std::move(extend)),
      listener_(std::exchange(options_.observer, &listener_)) {
  for (const Pipeline::Step& step : pipeline_.steps) {
    with_context(
        place_of(step), [&] { create_stage(step, registry); },
        registry.plugin_of(step.type.name).library);
  }
  plan_next();
  while (has_next() && is_all_reused(job_->status())) plan_next();
}

void Rounds::create_stage(const Pipeline::Step& step, const Registry& registry) {
  const Stage& stage = *(stages_[step.id] = registry.create(step.type.name, step.options));
  Key key = Key().add(EPILOOM_VERSION).add(step.type.name);
  for (const PluginInfo* plugin : plugins_of(step, stage, registry)) {
    plugin_versions_[plugin->library.stem()] = plugin->version;
    key.add(plugin->version);
  }
  for (const OptionInfo& option : step.type.options) {
    if (option.affects_result) key.add_each(Json::to_cbor(step.options[option.name]));
  }
  identities_[step.id] = {step.id, key, step.type.runs_on_cuda(),
                          registry.plugin_of(step.type.name).library};
}

bool Rounds::has_next() const {
  return std::ranges::any_of(pipeline_.steps,
                             [&](const auto& step) { return step.round > round_; });
}

void Rounds::plan_next() {
  earlier_ = status();
  ++round_;
  listener_.begin_round();
  std::vector<std::string> ids;
  options_.other_stages.clear();
  for (const Pipeline::Step& step : pipeline_.steps) {
    (step.round == round_ ? ids : options_.other_stages).push_back(step.id);
  }
  const Pipeline part = pipeline_.needed_for(ids);
  job_.emplace(device_, options_);
  std::map<std::string, Ports> outputs;
  for (const Pipeline::Step& step : part.steps) {
    outputs[step.id] = with_context(
        place_of(step),
        [&] {
          return stage(step.id).plan(job_->add_stage(identities_[step.id]),
                                     inputs_of(step, outputs));
        },
        identities_[step.id].plugin);
  }
  if (extend_) extend_(*job_, part, outputs);
  forecast_ = job_->prepare();
}

void Rounds::run() {
  job_->run();
  while (has_next()) {
    plan_next();
    job_->run();
  }
}

JobStatus Rounds::status() const {
  JobStatus all = earlier_;
  JobStatus latest = job_ ? job_->status() : JobStatus();
  for (StageStatus& stage : latest.stages) {
    const auto earlier = std::ranges::find(all.stages, stage.id, &StageStatus::id);
    if (earlier == all.stages.end()) {
      all.stages.push_back(std::move(stage));
      continue;
    }
    carry_over(*earlier, stage);
    *earlier = std::move(stage);
  }
  for (const std::string& warning : latest.warnings) {
    if (std::ranges::count(earlier_.warnings, warning) == 0) all.warnings.push_back(warning);
  }
  return all;
}

}  // namespace epiloom
