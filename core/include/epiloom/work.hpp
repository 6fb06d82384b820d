#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "epiloom/files.hpp"
#include "epiloom/image.hpp"
#include "epiloom/key.hpp"

namespace epiloom {

struct ItemId {
  int index = -1;

  explicit operator bool() const { return index >= 0; }
};

/// The result that a work item will have. `T` is an `Image`, or a struct whose `parts()` ties
/// together its images, such structs, and `std::array`s of either.
template <class T>
struct Pending : ItemId {};

/// A result as the engine holds, moves and stores it.
using Record = std::vector<Buffer>;

namespace detail {

template <class T, class Visit>
void for_each_buffer(T& value, Visit&& visit) {
  if constexpr (requires { value.parts(); }) {
    std::apply([&](auto&... parts) { (for_each_buffer(parts, visit), ...); }, value.parts());
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    for (auto& element : value) for_each_buffer(element, visit);
  } else {
    value.for_each_buffer(visit);
  }
}

}  // namespace detail

template <class T>
Record to_record(T value) {
  Record record;
  detail::for_each_buffer(value, [&](const Buffer& buffer) { record.push_back(buffer); });
  return record;
}

template <class T>
T from_record(const Record& record) {
  T value;
  std::size_t next = 0;
  detail::for_each_buffer(value, [&](Buffer& buffer) { buffer = record.at(next++); });
  return value;
}

/// Describes one work item: the unit of scheduling, progress and reuse.
struct Work {
  std::string phase;
  std::string name;           ///< Unique within its phase: the view's name, say.
  std::vector<ItemId> needs;  ///< The results that it may `get`.
  Key key;                    ///< What its result depends on, besides `needs` and the options.
  std::size_t bytes = 0;      ///< The expected size of its result or file.
  double effort = 1;          ///< Its time relative to the stage's other items.
  bool checkpoint = false;    ///< Keep the result on disk, for a later run to start from.
  bool only_checks = false;   ///< It judges other results, so a benchmark of them leaves it out.
};

struct CostSample {
  double seconds = 0;  ///< Since the solver was given its problem.
  double cost = 0;
};

/// What a work item has while it runs.
class Task {
 public:
  virtual ~Task() = default;

  /// On the stage's back end. The engine synchronises it after the item.
  virtual const Stream& stream() const = 0;
  /// One of the item's `needs`, in the stream's memory. On CUDA it lives as long as the task.
  template <class T>
  T get(Pending<T> result) {
    return from_record<T>(get_record(result, stream().memory()));
  }
  /// The same, wherever it is now: for its shapes, and for `read`.
  template <class T>
  T get_in_place(Pending<T> result) {
    return from_record<T>(get_record(result, std::nullopt));
  }
  /// As `Stream::read`, for a buffer in any memory.
  virtual void read(const Buffer& buffer, const ByteSink& sink) = 0;
  /// Adds to one of the stage's metrics in `run.json`.
  virtual void count(const std::string& metric, double amount) = 0;
  /// Adds to a solver's convergence curve, which benchmarks read.
  virtual void record_cost(const CostSample& sample) = 0;
  virtual void note(const std::string& message) = 0;
  virtual void warn(const std::string& message) = 0;

  /// What `get` and `get_in_place` are made of.
  virtual Record get_record(ItemId item, std::optional<Memory> memory) = 0;
};

/// A plain value as the result of a work item. It stays in host memory: use `get_in_place`.
template <class T>
struct Held {
  Buffer buffer;

  static Held of(const Task& task, const T& value) {
    Held held{task.stream().allocate({1}, sizeof(T), Memory::host)};
    new (held.buffer.data.get()) T(value);
    return held;
  }
  T value() const { return *reinterpret_cast<const T*>(buffer.data.get()); }

  template <class Visit>
  void for_each_buffer(Visit&& visit) {
    visit(buffer);
  }
};

struct Inspection {
  Key content;
  std::string summary;
};

/// Takes a stage's work items. They run later, several at once, and only if a file or a metric
/// that is not up to date depends on them; so they capture by value and change nothing shared.
class Planner {
 public:
  virtual ~Planner() = default;

  /// An item that returns a result for later items.
  template <class Compute>
  auto add(Work work, Compute compute) {  // NOLINT(performance-unnecessary-value-param)
    using T = std::invoke_result_t<Compute, Task&>;
    return Pending<T>{add_record(std::move(work), [compute = std::move(compute)](Task& task) {
      return to_record(compute(task));
    })};
  }
  /// An item that writes one file.
  virtual void add_file(Work work, const fs::path& path,
                        std::function<void(Task&, OutputFile&)> write) = 0;
  /// An item that only counts metrics.
  virtual void add_measurement(Work work, std::function<void(Task&)> measure) = 0;

  /// Declares an input file, which the run will not overwrite, and hashes it. `summarize` may check
  /// the content; its answer is remembered while the file stays the same. Thread-safe.
  virtual Inspection inspect(const fs::path& path,
                             const std::function<std::string(std::string_view)>& summarize) = 0;
  Key inspect(const fs::path& path) { return inspect(path, nullptr).content; }

  virtual const Device& device() const = 0;
  virtual void count(const std::string& metric, double amount) = 0;
  virtual void note(const std::string& message) = 0;
  virtual void warn(const std::string& message) = 0;

  /// What `add` is made of.
  virtual ItemId add_record(Work work, std::function<Record(Task&)> compute) = 0;
};

}  // namespace epiloom
