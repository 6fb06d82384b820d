#include "epiloom/error.hpp"
#include "epiloom/linear_system_builder.hpp"
#include "pipeline_steps.hpp"

namespace epiloom {
namespace {

constexpr int kRecordVersion = 1;
constexpr const char* kRecordName = "run.json";

/// The stage's own, and its builder's.
std::vector<const PluginInfo*> plugins_of(const Pipeline::Step& step, const Stage& stage,
                                          const Registry& registry) {
  std::vector plugins{&registry.plugin_of(step.type.name)};
  if (const auto* user = dynamic_cast<const UsesBuilder*>(&stage); user && user->builder) {
    plugins.push_back(&registry.plugin_of(step.options.at("builder")));
  }
  return plugins;
}

StageIdentity identify(const Pipeline::Step& step, const std::vector<const PluginInfo*>& plugins) {
  Key key = Key().add(EPILOOM_VERSION).add(step.type.name);
  for (const PluginInfo* plugin : plugins) key.add(plugin->version);
  for (const OptionInfo& option : step.type.options) {
    if (option.affects_result) key.add_each(Json::to_cbor(step.options[option.name]));
  }
  return {step.id, key, step.type.runs_on_cuda()};
}

Json describe_stage(const Pipeline::Step& step, const StageStatus& status) {
  return {{"type", step.type.name},
          {"device", to_string(status.backend)},
          {"items", status.items},
          {"items_reused", status.items_reused}};
}

}  // namespace

PipelineRun::PipelineRun(Pipeline pipeline, const Registry& registry, const Device& device,
                         const JobOptions& options)
    : pipeline_(std::move(pipeline)),
      device_(device),
      record_path_(options.output / kRecordName),
      versions_({{"epiloom", EPILOOM_VERSION}}),
      job_(device, options) {
  std::map<std::string, Ports> outputs;
  for (const Pipeline::Step& step : pipeline_.steps) {
    with_context("stage \"" + step.id + '"', [&] {
      const Stage& stage = *stages_.emplace_back(registry.create(step.type.name, step.options));
      const std::vector<const PluginInfo*> plugins = plugins_of(step, stage, registry);
      for (const PluginInfo* plugin : plugins) {
        versions_["plugins"][plugin->library.stem()] = plugin->version;
      }
      outputs[step.id] =
          stage.plan(job_.add_stage(identify(step, plugins)), inputs_of(step, outputs));
    });
  }
  job_.reserve_file(record_path_);
  forecast_ = job_.prepare();
}

Json PipelineRun::describe() const {
  const JobStatus status = job_.status();
  Json stages = Json::object();
  for (std::size_t i = 0; i < status.stages.size(); ++i) {
    Json stage = describe_stage(pipeline_.steps[i], status.stages[i]);
    stage["phases"] = Json::array();
    for (const PhaseStatus& phase : status.stages[i].phases) {
      stage["phases"].push_back(
          {{"name", phase.name}, {"items", phase.items}, {"items_reused", phase.items_reused}});
    }
    stages[status.stages[i].id] = stage;
  }
  return {{"pipeline", pipeline_.to_json()},
          {"device", describe_device(device_)},
          {"stages", stages},
          {"memory_bytes", forecast_.memory_bytes},
          {"disk_bytes", forecast_.disk_bytes},
          {"warnings", status.warnings}};
}

Json PipelineRun::run() {
  job_.run();
  const JobStatus status = job_.status();
  Json stages = Json::object();
  for (std::size_t i = 0; i < status.stages.size(); ++i) {
    const StageStatus& stage = status.stages[i];
    stages[stage.id] = describe_stage(pipeline_.steps[i], stage);
    stages[stage.id].update({{"seconds", stage.seconds},
                             {"peak_host_bytes", stage.peak_host_bytes},
                             {"peak_device_bytes", stage.peak_device_bytes},
                             {"metrics", stage.metrics}});
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  Json record{{"version", kRecordVersion},       {"versions", versions_},
              {"pipeline", pipeline_.to_json()}, {"device", describe_device(device_)},
              {"seconds", elapsed.count()},      {"stages", stages},
              {"warnings", status.warnings}};
  write_file(record_path_, to_text(record));
  return record;
}

}  // namespace epiloom
