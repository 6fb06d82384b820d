#pragma once

#include <set>

#include "epiloom/work.hpp"

namespace epiloom::benchmarking {

using Compute = std::function<Record(Task&)>;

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

}  // namespace epiloom::benchmarking
