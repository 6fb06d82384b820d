#include "reuse.hpp"

namespace epiloom {
namespace {

void assign_keys(Graph& graph, const fs::path& results_folder) {
  for (Item& item : graph.items) {
    const StageNode& stage = graph.stages[item.stage];
    item.identity = Key().add(stage.identity.id).add(item.work.phase).add(item.work.name).hex();
    item.key = Key(stage.identity.key)
                   .add(item.preview ? "" : to_string(stage.status.backend))
                   .add(item.work.phase)
                   .add(item.work.name)
                   .add(item.work.key);
    for (const ItemId need : item.work.needs) {
      item.key.add(graph.items[need.index].key);
      item.depth = std::max(item.depth, graph.items[need.index].depth + 1);
    }
    if ((item.kind == Item::Kind::result || item.preview) && !results_folder.empty()) {
      item.path = results_folder / (results_prefix(stage.identity.id) + item.identity);
    }
  }
}

bool is_on_disk(const Item& item, Journal& journal) {
  return !item.path.empty() && journal.is_current(item.path, item.key);
}

bool load_preview(const Item& item, Journal& journal) {
  if (!is_on_disk(item, journal)) return false;
  InputFile file(item.path);
  item.preview->resize(file.size());
  file.read(std::as_writable_bytes(std::span(*item.preview)));
  return true;
}

/// For a preview that demands nothing, once it is known what else runs.
void run_if_needs_are_at_hand(Item& preview, Graph& graph, Journal& journal) {
  preview.to_run = std::ranges::all_of(preview.work.needs, [&](ItemId id) {
    const Item& need = graph.items[id.index];
    return need.to_run || (need.work.checkpoint && is_on_disk(need, journal));
  });
  if (!preview.to_run) return;
  for (const ItemId id : preview.work.needs) {
    Item& need = graph.items[id.index];
    need.stored = !need.to_run;
    ++need.uses;
  }
}

bool must_run(Item& item, Journal& journal) {
  if (item.preview) return !load_preview(item, journal);
  if (item.kind == Item::Kind::file) return !journal.is_current(item.path, item.key);
  if (item.kind == Item::Kind::measurement) return !journal.metrics_of(item);
  if (item.uses == 0) return false;
  // Not what an interrupted run only spilled: an item may also leave state for the next one.
  item.stored = item.work.checkpoint && is_on_disk(item, journal);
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
  const std::optional<Metrics> metrics = journal.metrics_of(item);
  if (!metrics) return;
  for (const auto& [name, amount] : *metrics) status.metrics[name] += amount;
  std::ranges::copy(journal.costs_of(item), std::back_inserter(status.convergence));
}

}  // namespace

void decide_what_runs(Graph& graph, Journal& journal) {
  assign_keys(graph, journal.results_folder());
  std::vector<bool> leads_to_output(graph.items.size());
  for (std::size_t index = graph.items.size(); index-- > 0;) {
    Item& item = graph.items[index];
    if (item.kind != Item::Kind::result && item.demands) leads_to_output[index] = true;
    if (!leads_to_output[index]) continue;
    item.to_run = must_run(item, journal);
    for (const ItemId need : item.work.needs) {
      leads_to_output[need.index] = true;
      graph.items[need.index].uses += item.to_run ? 1 : 0;
    }
  }
  for (std::size_t index = 0; index < graph.items.size(); ++index) {
    Item& item = graph.items[index];
    if (!item.demands && !load_preview(item, journal))
      run_if_needs_are_at_hand(item, graph, journal);
    if (leads_to_output[index]) count(item, journal, graph.stages[item.stage].status);
  }
}

Forecast forecast(const Graph& graph) {
  Forecast needed;
  const auto takes_its_turn = [](const Item& item) { return item.to_run && !item.preview; };
  std::vector<int> uses_left(graph.items.size());
  for (const Item& item : graph.items) {
    for (const ItemId need : item.work.needs) uses_left[need.index] += takes_its_turn(item) ? 1 : 0;
  }
  std::size_t live_bytes = 0;
  for (std::size_t index = 0; index < graph.items.size(); ++index) {
    const Item& item = graph.items[index];
    if (uses_left[index] > 0) live_bytes += item.work.bytes;
    needed.memory_bytes = std::max(needed.memory_bytes, live_bytes);
    if (!takes_its_turn(item)) continue;
    if (item.kind == Item::Kind::file || item.work.checkpoint) needed.disk_bytes += item.work.bytes;
    for (const ItemId need : item.work.needs) {
      if (--uses_left[need.index] == 0) live_bytes -= graph.items[need.index].work.bytes;
    }
  }
  return needed;
}

}  // namespace epiloom
