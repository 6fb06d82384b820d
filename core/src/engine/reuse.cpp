#include "reuse.hpp"

namespace epiloom {
namespace {

void assign_keys(Graph& graph, const fs::path& results_folder) {
  for (Item& item : graph.items) {
    const StageNode& stage = graph.stages[item.stage];
    item.identity = Key().add(stage.identity.id).add(item.work.phase).add(item.work.name).hex();
    item.key = Key(stage.identity.key)
                   .add(to_string(stage.status.backend))
                   .add(item.work.phase)
                   .add(item.work.name)
                   .add(item.work.key);
    for (const ItemId need : item.work.needs) {
      item.key.add(graph.items[need.index].key);
      item.depth = std::max(item.depth, graph.items[need.index].depth + 1);
    }
    if (item.kind == Item::Kind::result && !results_folder.empty()) {
      item.path = results_folder / (results_prefix(stage.identity.id) + item.identity);
    }
  }
}

bool must_run(Item& item, Journal& journal) {
  if (item.kind == Item::Kind::file) return !journal.is_current(item.path, item.key);
  if (item.kind == Item::Kind::measurement) return !journal.metrics_of(item);
  if (item.uses == 0) return false;
  // Not what an interrupted run only spilled: an item may also leave state for the next one.
  item.stored =
      item.work.checkpoint && !item.path.empty() && journal.is_current(item.path, item.key);
  return !item.stored;
}

void count(const Item& item, const Journal& journal, StageStatus& status) {
  auto phase = std::ranges::find(status.phases, item.work.phase, &PhaseStatus::name);
  if (phase == status.phases.end()) phase = status.phases.insert(phase, {item.work.phase});
  ++phase->items;
  ++status.items;
  if (item.to_run) return;
  ++phase->items_reused;
  ++status.items_reused;
  for (const auto& [name, amount] : journal.metrics_of(item).value_or(Metrics())) {
    status.metrics[name] += amount;
  }
}

}  // namespace

void decide_what_runs(Graph& graph, Journal& journal) {
  assign_keys(graph, journal.results_folder());
  std::vector<bool> leads_to_output(graph.items.size());
  for (std::size_t index = graph.items.size(); index-- > 0;) {
    Item& item = graph.items[index];
    if (item.kind != Item::Kind::result) leads_to_output[index] = true;
    if (!leads_to_output[index]) continue;
    item.to_run = must_run(item, journal);
    for (const ItemId need : item.work.needs) {
      leads_to_output[need.index] = true;
      graph.items[need.index].uses += item.to_run ? 1 : 0;
    }
  }
  for (std::size_t index = 0; index < graph.items.size(); ++index) {
    const Item& item = graph.items[index];
    if (leads_to_output[index]) count(item, journal, graph.stages[item.stage].status);
  }
}

Forecast forecast(const Graph& graph) {
  Forecast needed;
  std::vector<int> uses_so_far(graph.items.size());
  std::size_t live_bytes = 0;
  for (const Item& item : graph.items) {
    if (item.kind == Item::Kind::result && item.uses > 0) live_bytes += item.work.bytes;
    needed.memory_bytes = std::max(needed.memory_bytes, live_bytes);
    if (!item.to_run) continue;
    if (item.kind == Item::Kind::file || item.work.checkpoint) needed.disk_bytes += item.work.bytes;
    for (const ItemId need : item.work.needs) {
      const Item& used = graph.items[need.index];
      if (++uses_so_far[need.index] == used.uses) live_bytes -= used.work.bytes;
    }
  }
  return needed;
}

}  // namespace epiloom
