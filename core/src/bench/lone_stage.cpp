#include "lone_stage.hpp"

#include "tapped_planner.hpp"

namespace epiloom::benchmarking {
namespace {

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

JobStatus LoneStage::run(const Stage& stage, const Ports& inputs, const Device& device) {
  const Backend backend = device.backend();
  Job job(device);
  held_.replay(job);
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
  stage.plan(planner, inputs);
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
