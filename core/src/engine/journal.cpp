#include "journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "epiloom/error.hpp"

namespace epiloom {
namespace {

using nlohmann::json;

constexpr int kJournalVersion = 1;
constexpr const char* kFolder = ".epiloom";
constexpr const char* kJournal = ".epiloom/journal";

/// Changes whenever the file does; empty if there is none.
std::string stamp(const fs::path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return "";
  return fmt::format("{} {} {}.{} {}.{}", file.st_size, file.st_ino, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

std::string line_for(const std::string& name, const json& value) {
  return json::array({name, value}).dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

/// Empty if a damaged entry lacks it.
std::string text_of(const json& entry, const char* field) {
  return entry.contains(field) && entry[field].is_string() ? entry[field].get<std::string>() : "";
}

}  // namespace

Journal::Journal(const fs::path& output) {
  if (output.empty()) return;
  output_ = fs::absolute(output).lexically_normal();
  stamp_when_read_ = stamp(output_ / kJournal);
  std::ifstream file(output_ / kJournal);
  for (std::string line; std::getline(file, line);) {
    const json entry = json::parse(line, nullptr, false);
    if (entry.is_array() && entry.size() == 2 && entry[0].is_string())
      entries_[entry[0]] = entry[1];
  }
  if (const json version = get("version"); version.is_number() && version > kJournalVersion) {
    throw InputError(fmt::format("{} was written by a later epiloom", output.string()));
  }
  entries_["version"] = kJournalVersion;
}

Journal::~Journal() {
  if (lock_ >= 0) close(lock_);
}

fs::path Journal::results_folder() const {
  return output_.empty() ? fs::path() : output_ / kFolder / "results";
}

void Journal::open() {
  if (output_.empty()) return;
  std::error_code error;
  fs::create_directories(output_ / kFolder, error);
  if (!error) {
    lock_ = ::open((output_ / kFolder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock_ < 0) error.assign(errno, std::generic_category());
  }
  if (error)
    throw InputError(fmt::format("cannot write to {}: {}", output_.string(), error.message()));
  if ((flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
      stamp(output_ / kJournal) != stamp_when_read_) {
    throw InputError(fmt::format("another run is writing to {}", output_.string()));
  }
  const std::scoped_lock lock(mutex_);
  std::string compacted;
  for (const auto& [name, value] : entries_) compacted += line_for(name, value);
  write_file(output_ / kJournal, compacted);
  log_.open(output_ / kJournal, std::ios::app);
}

Inspection Journal::inspect(const fs::path& path, const std::string& reader,
                            const std::function<std::string(std::string_view)>& summarize) {
  const std::string name = "input " + Key().add(fs::absolute(path).string()).hex();
  const std::string now = stamp(path);
  json entry = get(name);
  if (now.empty() || text_of(entry, "stamp") != now ||
      (summarize && text_of(entry, "reader") != reader)) {
    entry = {{"stamp", now}, {"content", hash_file(path).hex()}};
    if (summarize) {
      const std::string content = read_file(path);
      entry["reader"] = reader;
      entry["summary"] = with_context(path.string(), [&] { return summarize(content); });
    }
    put(name, entry);
  }
  return {Key().add(text_of(entry, "content")), text_of(entry, "summary")};
}

bool Journal::owns(const fs::path& path) const { return !get(file_entry(path)).is_null(); }

void Journal::claim(const fs::path& path) { put(file_entry(path), json::object()); }

void Journal::disown(const fs::path& path) { put(file_entry(path), json()); }

bool Journal::is_current(const fs::path& path, const Key& key) {
  const json entry = get(file_entry(path));
  const std::string now = stamp(path);
  if (now.empty() || text_of(entry, "key") != key.hex()) return false;
  if (now == text_of(entry, "stamp")) return true;
  const Key content = hash_file(path);  // It may only have been touched, copied or moved.
  if (content.hex() != text_of(entry, "content")) return false;
  record_file(path, key, content);
  return true;
}

void Journal::record_file(const fs::path& path, const Key& key, const Key& content) {
  put(file_entry(path), {{"key", key.hex()}, {"stamp", stamp(path)}, {"content", content.hex()}});
}

std::optional<Metrics> Journal::metrics_of(const Item& item) const {
  const json entry = get("metrics " + item.identity);
  if (text_of(entry, "key") != item.key.hex() || !entry.contains("values")) return std::nullopt;
  Metrics metrics;
  for (const auto& metric : entry["values"].items()) {
    if (metric.value().is_number()) metrics[metric.key()] = metric.value();
  }
  return metrics;
}

std::vector<std::string> Journal::warnings_of(const Item& item) const {
  json entry = get("metrics " + item.identity);
  std::vector<std::string> warnings;
  if (text_of(entry, "key") != item.key.hex()) return warnings;
  for (const json& warning : entry["warnings"]) {
    if (warning.is_string()) warnings.push_back(warning);
  }
  return warnings;
}

std::vector<CostSample> Journal::costs_of(const Item& item) const {
  json entry = get("metrics " + item.identity);
  std::vector<CostSample> costs;
  if (text_of(entry, "key") != item.key.hex()) return costs;
  for (const json& sample : entry["costs"]) {
    if (sample.is_array() && sample.size() == 2 && sample[0].is_number() && sample[1].is_number()) {
      costs.push_back({sample[0], sample[1]});
    }
  }
  return costs;
}

void Journal::record_metrics(const Item& item, const Metrics& metrics,
                             const std::vector<std::string>& warnings,
                             const std::vector<CostSample>& costs) {
  json entry{{"key", item.key.hex()}, {"values", metrics}, {"warnings", warnings}};
  for (const auto& [seconds, cost] : costs) entry["costs"].push_back({seconds, cost});
  put("metrics " + item.identity, entry);
}

// By a hash, as names need not be UTF-8; relative, so that the folder can be moved.
std::string Journal::file_entry(const fs::path& path) const {
  const fs::path relative = fs::absolute(path).lexically_normal().lexically_relative(output_);
  return "file " + Key().add(relative.string()).hex();
}

json Journal::get(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? json() : found->second;
}

void Journal::put(const std::string& name, const json& value) {
  const std::scoped_lock lock(mutex_);
  entries_[name] = value;
  if (log_.is_open() && !(log_ << line_for(name, value) << std::flush)) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot write " + (output_ / kJournal).string());
  }
}

}  // namespace epiloom
