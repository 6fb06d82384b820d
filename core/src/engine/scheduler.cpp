#include "scheduler.hpp"

#include <climits>
#include <thread>

#include "epiloom/error.hpp"

namespace epiloom {
namespace {

constexpr int kMaxItemsOnGpu = 8;  // As many as CUDA has hardware queues by default.
constexpr std::chrono::milliseconds kProgressInterval{100};

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

class Scheduler::RunningTask final : public Task {
 public:
  RunningTask(Scheduler& scheduler, const Item& item, const Stream& own, const Stream& device)
      : scheduler_(scheduler), item_(item), own_stream_(own), device_stream_(device) {
    for (const ItemId need : item.work.needs) needs_.insert(need.index);
  }

  const Stream& stream() const override { return own_stream_; }
  void read(const Buffer& buffer, const ByteSink& sink) override {
    device_stream_.read(buffer, sink);
  }
  void count(const std::string& metric, double amount) override { metrics_[metric] += amount; }
  void record_cost(const CostSample& sample) override { costs_.push_back(sample); }
  void note(const std::string& message) override { scheduler_.reporter_.note(message); }
  void warn(const std::string& message) override {
    scheduler_.reporter_.warn(warnings_.emplace_back(message));
  }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const Metrics& metrics() const { return metrics_; }
  const std::vector<CostSample>& costs() const { return costs_; }

 private:
  Record get_record(ItemId item, std::optional<Memory> memory) override {
    if (!needs_.contains(item.index))
      throw std::logic_error("it asked for a result not in `needs`");
    own_stream_.device().throw_if_interrupted();
    Record record = scheduler_.cache_.get(item.index, memory, device_stream_);
    if (scheduler_.is_on_gpu(item_)) in_use_by_kernels_.push_back(record);
    scheduler_.cache_.trim(device_stream_);
    return record;
  }

  Scheduler& scheduler_;
  const Item& item_;
  const Stream& own_stream_;
  const Stream& device_stream_;
  std::set<int> needs_;
  std::vector<Record> in_use_by_kernels_;
  Metrics metrics_;
  std::vector<CostSample> costs_;
  std::vector<std::string> warnings_;
};

Scheduler::Scheduler(Graph& graph, const Device& device, Journal& journal, Reporter& reporter,
                     std::size_t host_limit_bytes)
    : graph_(graph),
      device_(device),
      journal_(journal),
      reporter_(reporter),
      cache_(graph, journal, host_limit_bytes, device.free_bytes(Memory::device) / 2),
      consumers_(graph.items.size()),
      unmet_needs_(graph.items.size()),
      loads_(graph.stages.size()) {
  for (int index = 0; index < std::ssize(graph.items); ++index) {
    const Item& item = graph.items[index];
    if (!item.to_run) continue;
    ++unfinished_;
    loads_[item.stage].effort += item.work.effort;
    for (const ItemId need : item.work.needs) {
      if (!graph.items[need.index].to_run) continue;
      consumers_[need.index].push_back(index);
      ++unmet_needs_[index];
    }
  }
  for (int index = 0; index < std::ssize(graph.items); ++index) {
    if (graph.items[index].to_run && unmet_needs_[index] == 0) make_ready(index);
  }
}

void Scheduler::run(bool traces) {
  std::vector<std::vector<ItemSpan>> spans(std::min(device_.threads(), unfinished_));
  {
    std::vector<std::jthread> workers(spans.size());
    for (int i = 0; i < std::ssize(workers); ++i) {
      workers[i] = std::jthread([&, i] { work(i, traces ? &spans[i] : nullptr); });
    }
    std::unique_lock lock(mutex_);
    while (
        !changed_.wait_for(lock, kProgressInterval, [&] { return unfinished_ == 0 || failure_; })) {
      JobStatus status = reporter_.status(graph_);
      status.seconds_left = seconds_left();
      lock.unlock();
      reporter_.progress(status);
      lock.lock();
    }
  }
  if (failure_) std::rethrow_exception(failure_);
  keep_spans(spans);
}

// Those of previews go to the stage that they show, which is the first with their id.
void Scheduler::keep_spans(std::vector<std::vector<ItemSpan>>& by_worker) {
  std::map<std::string_view, StageStatus*> by_id;
  for (StageNode& stage : graph_.stages) by_id.emplace(stage.identity.id, &stage.status);
  for (std::vector<ItemSpan>& spans : by_worker) {
    for (auto& [item, span] : spans) {
      by_id[graph_.stages[graph_.items[item].stage].identity.id]->spans.push_back(std::move(span));
    }
  }
}

void Scheduler::work(int worker, std::vector<ItemSpan>* spans) {
  try {
    Stream host_stream(device_, Backend::cpu);
    Stream device_stream(device_);
    while (true) {
      std::optional<int> index;
      {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return unfinished_ == 0 || failure_ || (index = take_next()); });
      }
      if (!index) return;
      const Item& item = graph_.items[*index];
      const StageIdentity& identity = graph_.stages[item.stage].identity;
      const std::string stage = "stage \"" + identity.id + '"';
      const Clock::time_point started = Clock::now();
      with_context(
          item.work.name.empty() ? stage : stage + ", " + item.work.name,
          [&] { execute(*index, host_stream, device_stream); }, identity.plugin);
      if (spans == nullptr) continue;
      spans->emplace_back(*index,
                          Span{item.work.phase, item.work.name, worker, started, Clock::now()});
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    changed_.notify_all();
  }
}

void Scheduler::execute(int index, Stream& host_stream, Stream& device_stream) {
  const Clock::time_point started = Clock::now();
  const Item& item = graph_.items[index];
  device_.throw_if_interrupted();
  host_stream.set_meter(graph_.stages[item.stage].meter);
  device_stream.set_meter(graph_.stages[item.stage].meter);

  Record record;
  Metrics metrics;
  std::vector<std::string> warnings;
  std::vector<CostSample> costs;
  {
    RunningTask task(*this, item, is_on_gpu(item) ? device_stream : host_stream, device_stream);
    record = item.run(task);
    task.stream().synchronize();
    metrics = task.metrics();
    warnings = task.warnings();
    costs = task.costs();
  }
  if (item.kind == Item::Kind::result) cache_.put(index, record);
  for (const ItemId need : item.work.needs) cache_.release(need.index);
  if (!metrics.empty() || !costs.empty() || item.kind == Item::Kind::measurement)
    journal_.record_metrics(item, metrics, warnings, costs);
  {
    const std::scoped_lock lock(mutex_);
    finish(index, started, metrics, costs);
  }
  changed_.notify_all();
  if (item.work.checkpoint && !item.path.empty()) cache_.store(index, record, device_stream);
  cache_.trim(device_stream);
}

// Items far down the graph go first: they let go of the results before them. Those at its top go
// in the order of their first use, so that what all frames share does not wait for them all.
void Scheduler::make_ready(int index) {
  const Item& item = graph_.items[index];
  const int turn = item.depth == 0 && !consumers_[index].empty() ? consumers_[index][0] : index;
  ready_[is_on_gpu(item) ? 1 : 0].emplace(item.preview ? INT_MIN : -item.depth, turn, index);
}

std::optional<int> Scheduler::take_next() {
  auto& [for_cpu, for_gpu] = ready_;
  for (auto* ready : {&for_gpu, &for_cpu}) {
    if (ready->empty() || (ready == &for_gpu && running_on_gpu_ == kMaxItemsOnGpu)) continue;
    const int index = std::get<2>(*ready->begin());
    const Item& item = graph_.items[index];
    if (item.depth == 0 && running_ > 0 && cache_.is_half_full()) continue;  // Don't read ahead.
    ready->erase(ready->begin());
    ++running_;
    running_on_gpu_ += is_on_gpu(item) ? 1 : 0;
    if (Load& load = loads_[item.stage]; load.running++ == 0) load.busy_since = Clock::now();
    return index;
  }
  return std::nullopt;
}

void Scheduler::finish(int index, Clock::time_point started, const Metrics& metrics,
                       const std::vector<CostSample>& costs) {
  const Item& item = graph_.items[index];
  Load& load = loads_[item.stage];
  StageStatus& status = graph_.stages[item.stage].status;
  load.effort_done += item.work.effort;
  load.item_seconds += seconds_since(started);
  if (--load.running == 0) status.seconds += seconds_since(load.busy_since);
  ++status.items_done;
  status.fraction_done = load.effort_done / load.effort;
  for (const auto& [name, amount] : metrics) status.metrics[name] += amount;
  status.convergence.insert(status.convergence.end(), costs.begin(), costs.end());

  --unfinished_;
  --running_;
  running_on_gpu_ -= is_on_gpu(item) ? 1 : 0;
  for (const int consumer : consumers_[index]) {
    if (--unmet_needs_[consumer] == 0) make_ready(consumer);
  }
}

// Each stage goes on at the pace that it has shown; those not yet started count for nothing.
std::optional<double> Scheduler::seconds_left() const {
  double spent = 0;
  double left = 0;
  for (const Load& load : loads_) {
    if (load.effort_done == 0) continue;
    spent += load.item_seconds;
    left += load.item_seconds * (load.effort / load.effort_done - 1);
  }
  const double elapsed = seconds_since(start_);
  if (elapsed < 1 || spent == 0) return std::nullopt;
  return elapsed * left / spent;
}

}  // namespace epiloom
