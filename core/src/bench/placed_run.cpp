#include "placed_run.hpp"

#include <algorithm>
#include <chrono>

namespace epiloom::benchmarking {

/// One run: it takes the stage's items, and is the task of each.
class PlacedRun::Pass final : public Planner, public Task {
 public:
  explicit Pass(PlacedRun& owner)
      : owner_(owner), stream_(owner.stream_), items_(owner.inputs_.size()) {
    stream_.set_meter(meter_);
  }

  JobStatus run() {
    for (int index = input_count(); index < std::ssize(items_); ++index) {
      const Work& work = items_[index].work;
      if (!follows_at_once(index)) {
        for (const ItemId need : work.needs) place_input(need.index);
        stream_.synchronize();
      }

      const auto start = std::chrono::steady_clock::now();
      items_[index].record = items_[index].compute(*this);
      if (!work.only_checks && !items_[index].is_intermediate) deliver(index);
      if (!is_on_host(items_[index].record) || !follows_at_once(index + 1)) stream_.synchronize();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

      if (!work.only_checks) status_.seconds += elapsed.count();
      for (const ItemId need : work.needs) forget_after(index, need.index);
      forget_after(index, index);
    }
    status_.peak_host_bytes = meter_->peak_bytes(Memory::host);
    status_.peak_device_bytes = meter_->peak_bytes(Memory::device);
    return {{status_}, warnings_};
  }

  ItemId add_record(Work work, std::function<Record(Task&)> compute) override {
    const auto index = static_cast<int>(items_.size());
    for (const ItemId need : work.needs) {
      items_[need.index].last_use = index;
      items_[need.index].is_intermediate |= !work.only_checks;
    }
    items_.push_back({std::move(work), std::move(compute), index});
    return {index};
  }
  void add_measurement(Work work, std::function<void(Task&)> measure) override {
    work.only_checks = true;
    add_record(std::move(work), [measure](Task& task) {
      measure(task);
      return Record();
    });
  }
  void add_file(Work, const fs::path&, std::function<void(Task&, OutputFile&)>) override {}
  Inspection inspect(const fs::path& path,
                     const std::function<std::string(std::string_view)>& summarize) override {
    return {hash_file(path), summarize ? summarize(read_file(path)) : ""};
  }
  const Device& device() const override { return stream_.device(); }
  const Stream& stream() const override { return stream_; }
  void read(const Buffer& buffer, const ByteSink& sink) override { stream_.read(buffer, sink); }
  void count(const std::string& metric, double amount) override {
    status_.metrics[metric] += amount;
  }
  void record_cost(const CostSample& sample) override { status_.convergence.push_back(sample); }
  void note(const std::string& /*message*/) override {}
  void warn(const std::string& message) override { warnings_.push_back(message); }

  Record get_record(ItemId item, std::optional<Memory> memory) override {
    Record& record = items_.at(item.index).record;
    const bool is_pinned = owner_.placement_ == DataPlace::pinned && item.index < input_count();
    for (Buffer& buffer : record) {
      if (!memory || buffer.memory == *memory) continue;
      buffer = is_pinned && memory == Memory::device ? copy_to_device(buffer)
                                                     : stream_.move(buffer, *memory);
    }
    return record;
  }

 private:
  struct Item {
    Work work;
    std::function<Record(Task&)> compute;
    int last_use = 0;
    bool is_intermediate = false;  ///< A timed item needs it.
    Record record;
  };

  int input_count() const { return static_cast<int>(owner_.inputs_.size()); }

  static bool is_on_host(const Record& record) {
    return std::ranges::all_of(record,
                               [](const Buffer& buffer) { return buffer.memory == Memory::host; });
  }

  /// Whether no untimed work lies between this item and the one before. What that one left queued
  /// then counts in this one's time.
  bool follows_at_once(int index) const {
    if (index == input_count() || index == std::ssize(items_)) return false;
    return !items_[index - 1].work.only_checks && !items_[index].work.only_checks &&
           std::ranges::all_of(items_[index].work.needs, [&](ItemId need) {
             return need.index >= input_count() || !items_[need.index].record.empty();
           });
  }

  Buffer copy_to_device(const Buffer& pinned) const {
    Buffer copy = stream_.allocate(pinned.shape, pinned.element_bytes, Memory::device);
    stream_.copy(pinned, copy);
    return copy;
  }

  void place_input(int item) {
    Record& record = items_[item].record;
    if (item >= input_count() || !record.empty()) return;
    for (const Buffer& buffer : owner_.inputs_[item]) {
      record.push_back(owner_.placement_ == DataPlace::device
                           ? stream_.move(buffer, stream_.memory())
                           : owner_.host_buffer(item, record.size(), buffer));
    }
  }

  void deliver(int item) {
    if (owner_.placement_ == DataPlace::device) return;
    const Record& record = items_[item].record;
    for (std::size_t index = 0; index < record.size(); ++index) {
      if (record[index].memory == Memory::host) continue;
      stream_.copy(record[index], owner_.host_buffer(item, index, record[index]));
    }
  }

  void forget_after(int done, int item) {
    if (items_[item].last_use == done) items_[item].record.clear();
  }

  PlacedRun& owner_;
  Stream stream_;
  std::shared_ptr<MemoryMeter> meter_ = std::make_shared<MemoryMeter>();
  std::vector<Item> items_;
  StageStatus status_;
  std::vector<std::string> warnings_;
};

const Buffer& PlacedRun::host_buffer(int item, std::size_t index, const Buffer& like) {
  Buffer& buffer = host_buffers_[{item, index}];
  if (buffer.shape != like.shape || buffer.element_bytes != like.element_bytes) {
    buffer = placement_ == DataPlace::pinned
                 ? stream_.allocate_pinned(like.shape, like.element_bytes)
                 : stream_.allocate(like.shape, like.element_bytes, Memory::host);
    stream_.copy(like, buffer);
    stream_.synchronize();
  }
  return buffer;
}

JobStatus PlacedRun::run(const Stage& stage, const Ports& ports) {
  const auto once = [&] {
    Pass pass(*this);
    stage.plan(pass, ports);
    return pass.run();
  };
  // The GPU idled while others took their turns, and they took the pool's memory and the caches.
  if (stream_.backend() == Backend::cuda) once();
  return once();
}

}  // namespace epiloom::benchmarking
