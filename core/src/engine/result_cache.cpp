#include "result_cache.hpp"

#include <utility>

namespace epiloom {
namespace {

// A stored result is the number of its buffers, then for each this header and its bytes. It is
// only read back by the build that wrote it, whose version is part of the key.
struct BufferHeader {
  Shape shape;
  std::uint32_t element_bytes = 0;
};

template <class T>
T read_value(InputFile& file) {
  T value{};
  file.read(std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

Record load(const fs::path& path, const Stream& stream) {
  InputFile file(path);
  Record record(read_value<std::size_t>(file));
  for (Buffer& buffer : record) {
    const auto header = read_value<BufferHeader>(file);
    buffer = stream.allocate(header.shape, header.element_bytes, Memory::host);
    file.read(buffer.bytes());
  }
  return record;
}

}  // namespace

ResultCache::ResultCache(const Graph& graph, Journal& journal, std::size_t host_limit_bytes,
                         std::size_t device_limit_bytes)
    : graph_(graph), journal_(journal), entries_(graph.items.size()) {
  const bool can_spill = !journal.results_folder().empty();
  tiers_[std::size_t(Memory::host)].limit_bytes = can_spill ? host_limit_bytes : SIZE_MAX;
  tiers_[std::size_t(Memory::device)].limit_bytes = device_limit_bytes;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    entries_[i].stored = graph.items[i].stored;
    entries_[i].uses_left = graph.items[i].uses;
  }
}

void ResultCache::put(int item, const Record& record) {
  const bool on_device = std::ranges::count(record, Memory::device, &Buffer::memory) > 0;
  const std::scoped_lock lock(entries_[item].mutex);
  set_copy(item, on_device ? Memory::device : Memory::host, record);
}

Record ResultCache::get(int item, std::optional<Memory> memory, const Stream& stream) {
  const std::scoped_lock lock(entries_[item].mutex);
  const auto& [on_host, on_device] = entries_[item].copies;
  const Memory nearest = on_device.record && !on_host.record ? Memory::device : Memory::host;
  return copy_in(item, memory.value_or(nearest), stream);
}

void ResultCache::release(int item) {
  const std::scoped_lock lock(entries_[item].mutex);
  if (--entries_[item].uses_left > 0) return;
  set_copy(item, Memory::host, std::nullopt);
  set_copy(item, Memory::device, std::nullopt);
}

void ResultCache::store(int item, const Record& record, const Stream& stream) {
  const std::scoped_lock lock(entries_[item].store_mutex);
  if (entries_[item].stored) return;
  const Item& described = graph_.items[item];
  OutputFile file(described.path);
  const std::size_t count = record.size();
  file.write(std::as_bytes(std::span(&count, 1)));
  for (const Buffer& buffer : record) {
    const BufferHeader header{buffer.shape, static_cast<std::uint32_t>(buffer.element_bytes)};
    file.write(std::as_bytes(std::span(&header, 1)));
    stream.read(buffer, [&](std::span<const std::byte> bytes) { file.write(bytes); });
  }
  journal_.record_file(described.path, described.key, file.commit());
  entries_[item].stored = true;
}

void ResultCache::trim(const Stream& stream) {
  for (const Memory memory : {Memory::device, Memory::host}) {
    while (const std::optional<int> item = next_to_evict(memory)) {
      Entry& entry = entries_[*item];
      const std::scoped_lock lock(entry.mutex);
      const std::optional<Record>& record = entry.copies[std::size_t(memory)].record;
      if (!record) continue;  // Another thread was first.
      if (memory == Memory::device) {
        copy_in(*item, Memory::host, stream);
      } else if (!entry.copies[std::size_t(Memory::device)].record) {
        store(*item, *record, stream);
      }
      set_copy(*item, memory, std::nullopt);
    }
  }
}

bool ResultCache::is_half_full() const {
  const std::scoped_lock lock(tiers_mutex_);
  return std::ranges::any_of(tiers_,
                             [](const Tier& tier) { return tier.bytes > tier.limit_bytes / 2; });
}

void ResultCache::set_copy(int item, Memory memory, std::optional<Record> record) {
  Copy& copy = entries_[item].copies[std::size_t(memory)];
  Tier& tier = tiers_[std::size_t(memory)];
  std::swap(copy.record, record);  // The old buffers are freed outside the lock.
  const std::scoped_lock lock(tiers_mutex_);
  if (record) {
    tier.oldest_first.erase(copy.position);
    tier.bytes -= std::exchange(copy.bytes, 0);
  }
  if (copy.record) {
    copy.position = tier.oldest_first.insert(tier.oldest_first.end(), item);
    for (const Buffer& buffer : *copy.record) copy.bytes += buffer.size_bytes();
    tier.bytes += copy.bytes;
  }
}

Record ResultCache::copy_in(int item, Memory memory, const Stream& stream) {
  const auto& copies = entries_[item].copies;
  const std::optional<Record>& here = copies[std::size_t(memory)].record;
  const std::optional<Record>& elsewhere = copies[1 - std::size_t(memory)].record;
  Record record = here ? *here : elsewhere ? *elsewhere : load(graph_.items[item].path, stream);
  bool moved = false;
  for (Buffer& buffer : record) {
    moved |= buffer.memory != memory && buffer.size_bytes() > 0;
    buffer = stream.move(buffer, memory);
  }
  if (moved) stream.synchronize();  // Other streams may read it from now on.
  set_copy(item, memory, record);
  return record;
}

std::optional<int> ResultCache::next_to_evict(Memory memory) const {
  const std::scoped_lock lock(tiers_mutex_);
  const Tier& tier = tiers_[std::size_t(memory)];
  return tier.bytes > tier.limit_bytes ? std::optional(tier.oldest_first.front()) : std::nullopt;
}

}  // namespace epiloom
