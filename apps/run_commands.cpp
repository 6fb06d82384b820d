#include <fmt/format.h>

#include "commands.hpp"
#include "console.hpp"
#include "epiloom/error.hpp"

namespace epiloom::cli {
namespace {

template <class Action>
Json with_planned_run(const RunArguments& arguments, Action action) {
  if (arguments.request.output.empty()) throw InputError("--output is empty");
  const Device device(arguments.device);  // First, so that the GPU starts while the input is read.
  const Registry registry;
  Console console;
  PipelineRun planned(
      Pipeline::load(arguments.request, registry), registry, device,
      {arguments.request.output, arguments.memory_bytes, &console, arguments.traces});
  return std::invoke(action, planned);
}

std::string stage_row(const std::string& id, const Json& stage) {
  if (!stage.contains("items")) {
    return fmt::format("{:<12} {:<18} waits for the files of earlier stages", id,
                       stage["type"].get<std::string>());
  }
  return fmt::format("{:<12} {:<18} {:<5} {:>6} items, {:>6} reused", id,
                     stage["type"].get<std::string>(), stage["device"].get<std::string>(),
                     stage["items"].get<int>(), stage["items_reused"].get<int>());
}

Json run_and_summarize(const RunArguments& arguments) {
  Json record = with_planned_run(arguments, &PipelineRun::run);
  for (const auto& stage : record["stages"].items()) {
    fmt::print(stderr, "{} {:>8.2f} s\n", stage_row(stage.key(), stage.value()),
               stage.value()["seconds"].get<double>());
  }
  fmt::print(stderr, "done in {:.2f} s on {}; results are in {}\n", record["seconds"].get<double>(),
             record["device"]["name"].get<std::string>(), arguments.request.output.string());
  return record;
}

}  // namespace

void run(const RunArguments& arguments) { run_and_summarize(arguments); }

void plan(const RunArguments& arguments, bool as_json) {
  const Json plan = with_planned_run(arguments, &PipelineRun::describe);
  if (as_json) return fmt::print("{}", to_text(plan));
  for (const auto& stage : plan["stages"].items()) {
    fmt::print("{}\n", stage_row(stage.key(), stage.value()));
    for (const Json& program : stage.value().value("programs", Json::array())) {
      fmt::print("  runs an outside program: {}\n",
                 program.dump(-1, ' ', false, Json::error_handler_t::replace));
    }
    if (stage.value().value("phases", Json()).size() < 2) continue;
    for (const Json& phase : stage.value()["phases"]) {
      fmt::print("  {:<35} {:>6} items, {:>6} reused\n", phase["name"].get<std::string>(),
                 phase["items"].get<int>(), phase["items_reused"].get<int>());
    }
  }
  fmt::print(
      "device: {}\nmemory: about {} to hold every result until its last use\ndisk:   about {}\n",
      plan["device"]["name"].get<std::string>(), format_bytes(plan["memory_bytes"]),
      format_bytes(plan["disk_bytes"]));
}

void demo(RunArguments arguments) {
  arguments.request.pipeline = install_prefix() / "share/epiloom/configs/demo.json";
  const Json record = run_and_summarize(arguments);
  const Json& score = record.at("stages").at("score").at("metrics");
  const Json& stages = record.at("pipeline").at("stages");
  fmt::print("cloud:    {} ({:.0f} points)\n", stages.at("save").at("path").get<std::string>(),
             score.value("points", 0.0));
  fmt::print(
      "accuracy: {:.1f}% of the points are within 1% of the exact scene's depth, and they cover "
      "{:.1f}% of what the photos show\n",
      score.value("cloud_precision_1%", 0.0), score.value("cloud_recall_1%", 0.0));
}

}  // namespace epiloom::cli
