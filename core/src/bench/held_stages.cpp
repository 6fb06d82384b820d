#include "held_stages.hpp"

#include "../pipeline_steps.hpp"
#include "epiloom/error.hpp"
#include "tapped_planner.hpp"

namespace epiloom::benchmarking {

Outputs HeldStages::hold(const Pipeline& part) {
  std::map<std::string, Entry> added;
  Job job(device_, {.observer = &observer_});
  replay(job);
  Outputs outputs;
  std::map<std::string, Key> keys;
  std::set<int> items;
  for (const Pipeline::Step& step : part.steps) {
    Key& key = keys[step.id].add(step.id).add(step.type.name).add_each(Json::to_cbor(step.options));
    for (const auto& [name, source] : step.inputs) key.add(keys.at(source.stage)).add(source.port);
    if (const auto held = entries_.find(key.hex()); held != entries_.end()) {
      outputs[step.id] = held->second.outputs;
      continue;
    }
    with_context(place_of(step), [&] {
      Entry& entry = added[key.hex()] = {registry_.create(step.type.name, step.options)};
      TappedPlanner planner(job.add_stage({step.id, {}, entry.stage->runs_on_cuda}));
      outputs[step.id] = entry.outputs = entry.stage->plan(planner, inputs_of(step, outputs));
      items.insert(planner.results().begin(), planner.results().end());
    });
  }
  if (added.empty()) return outputs;

  if (!items.empty()) results_.resize(*items.rbegin() + 1);
  Planner& keeper = job.add_stage({.id = "results", .runs_on_cuda = false});
  for (const int item : items) {
    keeper.add_measurement(
        {.name = std::to_string(item), .needs = {{item}}},
        [this, item](Task& task) { results_[item] = task.get_record({item}, Memory::host); });
  }
  job.run();
  entries_.merge(added);
  return outputs;
}

void HeldStages::replay(Job& job) const {
  Planner& holder = job.add_stage({.id = "inputs", .runs_on_cuda = false});
  for (std::size_t item = 0; item < results_.size(); ++item) {  // Each gets its old index.
    holder.add_record({.name = std::to_string(item)},
                      [this, item](Task&) { return results_[item]; });
  }
}

}  // namespace epiloom::benchmarking
