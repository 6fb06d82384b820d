#include "lone_stage.hpp"

#include <set>

#include "../pipeline_steps.hpp"
#include "epiloom/error.hpp"

namespace epiloom::benchmarking {
namespace {

using Compute = std::function<Record(Task&)>;

/// A task on another stream.
class MovedTask final : public Task {
 public:
  MovedTask(Task& task, const Stream& stream) : task_(task), stream_(stream) {}

  const Stream& stream() const override { return stream_; }
  void read(const Buffer& buffer, const ByteSink& sink) override { task_.read(buffer, sink); }
  void count(const std::string& metric, double amount) override { task_.count(metric, amount); }
  void record_cost(const CostSample& sample) override { task_.record_cost(sample); }
  void note(const std::string& message) override { task_.note(message); }
  void warn(const std::string& message) override { task_.warn(message); }
  Record get_record(ItemId item, std::optional<Memory> memory) override {
    return task_.get_record(item, memory);
  }

 private:
  Task& task_;
  const Stream& stream_;
};

/// Passes a stage's items on, but not its files, and notes the results that no other item needs.
class TappedPlanner final : public Planner {
 public:
  explicit TappedPlanner(Planner& planner, std::function<Compute(Compute)> wrap = std::identity())
      : planner_(planner), wrap_(std::move(wrap)) {}

  const std::set<int>& last_results() const { return last_results_; }
  const std::set<int>& results() const { return results_; }

  ItemId add_record(Work work, Compute compute) override {
    for (const ItemId need : work.needs) last_results_.erase(need.index);
    const ItemId item = planner_.add_record(std::move(work), wrap_(std::move(compute)));
    results_.insert(item.index);
    last_results_.insert(item.index);
    return item;
  }
  void add_file(Work, const fs::path&, std::function<void(Task&, OutputFile&)>) override {}
  void add_measurement(Work work, std::function<void(Task&)> measure) override {
    planner_.add_measurement(std::move(work), wrap_([measure](Task& task) {
                               measure(task);
                               return Record();
                             }));
  }
  Inspection inspect(const fs::path& path,
                     const std::function<std::string(std::string_view)>& summarize) override {
    return planner_.inspect(path, summarize);
  }
  const Device& device() const override { return planner_.device(); }
  void count(const std::string& metric, double amount) override { planner_.count(metric, amount); }
  void note(const std::string& message) override { planner_.note(message); }
  void warn(const std::string& message) override { planner_.warn(message); }

 private:
  Planner& planner_;
  std::function<Compute(Compute)> wrap_;
  std::set<int> results_;
  std::set<int> last_results_;
};

std::set<std::string> upstream_of(const Pipeline& pipeline, const std::string& id) {
  std::set<std::string> ids{id};
  for (std::size_t i = pipeline.steps.size(); i-- > 0;) {
    if (!ids.contains(pipeline.steps[i].id)) continue;
    for (const auto& input : pipeline.steps[i].inputs) ids.insert(input.second.stage);
  }
  ids.erase(id);
  return ids;
}

}  // namespace

std::shared_ptr<Stream> WarmStreams::borrow(const Device& device, Backend backend) {
  const std::scoped_lock lock(mutex_);
  std::vector<Stream>& idle = idle_[static_cast<std::size_t>(backend)];
  if (idle.empty()) idle.emplace_back(device, backend);
  auto stream = std::make_unique<Stream>(std::move(idle.back()));
  idle.pop_back();
  return {stream.release(), [this, &idle](Stream* returned) {
            const std::unique_ptr<Stream> owned(returned);
            const std::scoped_lock returning(mutex_);
            idle.push_back(std::move(*owned));
          }};
}

LoneStage::LoneStage(const Pipeline& pipeline, const std::string& id, const Registry& registry,
                     const Device& device, Observer& observer)
    : id_(id) {
  Job job(device, {.observer = &observer});
  const std::set<std::string> needed = upstream_of(pipeline, id);
  std::map<std::string, Ports> outputs;
  std::set<int> items;
  for (const Pipeline::Step& step : pipeline.steps) {
    if (step.id == id) inputs_ = inputs_of(step, outputs);
    if (!needed.contains(step.id)) continue;
    with_context("stage \"" + step.id + '"', [&] {
      const Stage& stage = *upstream_.emplace_back(registry.create(step.type.name, step.options));
      TappedPlanner planner(job.add_stage({step.id, {}, stage.runs_on_cuda}));
      outputs[step.id] = stage.plan(planner, inputs_of(step, outputs));
      items.insert(planner.results().begin(), planner.results().end());
    });
  }
  results_.resize(items.empty() ? 0 : *items.rbegin() + 1);
  Planner& keeper = job.add_stage({.id = "inputs", .runs_on_cuda = false});
  for (const int item : items) {
    keeper.add_measurement(
        {.name = std::to_string(item), .needs = {{item}}},
        [this, item](Task& task) { results_[item] = task.get_record({item}, Memory::host); });
  }
  job.run();
}

JobStatus LoneStage::run(const Stage& stage, const Device& device, Backend backend) {
  Job job(device);
  Planner& holder = job.add_stage({.id = "inputs", .runs_on_cuda = false});
  for (std::size_t item = 0; item < results_.size(); ++item) {  // Each gets its old index.
    holder.add_record({.name = std::to_string(item)},
                      [this, item](Task&) { return results_[item]; });
  }
  const auto meter = std::make_shared<MemoryMeter>();
  const auto on_warm_stream = [&](const Compute& compute) -> Compute {
    return [&, compute](Task& task) {
      const std::shared_ptr<Stream> stream = streams_.borrow(device, backend);
      stream->set_meter(meter);
      MovedTask moved(task, *stream);
      Record record = compute(moved);
      stream->synchronize();
      return record;
    };
  };
  TappedPlanner planner(job.add_stage({id_, {}, backend == Backend::cuda}), on_warm_stream);
  stage.plan(planner, inputs_);
  Planner& user = job.add_stage({.id = "outputs", .runs_on_cuda = false});
  for (const int item : planner.last_results()) {
    user.add_measurement({.name = std::to_string(item), .needs = {{item}}}, [](Task&) {});
  }
  job.run();

  JobStatus status = job.status();
  StageStatus timed = status.stages[1];
  timed.peak_host_bytes += meter->peak_bytes(Memory::host);  // The job's meter has the inputs.
  timed.peak_device_bytes += meter->peak_bytes(Memory::device);
  status.stages = {timed};
  return status;
}

}  // namespace epiloom::benchmarking
