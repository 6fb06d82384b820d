#pragma once

#include <array>
#include <list>
#include <mutex>

#include "graph.hpp"
#include "journal.hpp"

namespace epiloom {

/// Holds each result until its last use. Past its limits it moves those used longest ago from the
/// GPU to the host, and from the host to disk. Thread-safe; each `stream` is the caller's own, on
/// the run's device.
class ResultCache {
 public:
  ResultCache(const Graph& graph, Journal& journal, std::size_t host_limit_bytes,
              std::size_t device_limit_bytes);

  void put(int item, const Record& record);
  /// Without `memory`, wherever it is.
  Record get(int item, std::optional<Memory> memory, const Stream& stream);
  /// Ends one of the item's `uses`.
  void release(int item);
  /// Writes the result to the item's path.
  void store(int item, const Record& record, const Stream& stream);
  void trim(const Stream& stream);
  bool is_half_full() const;

 private:
  struct Copy {
    std::optional<Record> record;
    std::size_t bytes = 0;
    std::list<int>::iterator position;
  };
  struct Entry {
    std::mutex mutex;  ///< Taken before the other two.
    std::array<Copy, 2> copies;
    int uses_left = 0;
    std::mutex store_mutex;  ///< Apart, so that readers don't wait for a checkpoint.
    bool stored = false;
  };
  struct Tier {
    std::size_t limit_bytes = 0;
    std::size_t bytes = 0;
    std::list<int> oldest_first;
  };

  // These need the entry's mutex.
  void set_copy(int item, Memory memory, std::optional<Record> record);
  Record copy_in(int item, Memory memory, const Stream& stream);

  std::optional<int> next_to_evict(Memory memory) const;

  const Graph& graph_;
  Journal& journal_;
  std::vector<Entry> entries_;
  mutable std::mutex tiers_mutex_;
  std::array<Tier, 2> tiers_;
};

}  // namespace epiloom
