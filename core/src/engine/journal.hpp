#pragma once

#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "graph.hpp"

namespace epiloom {

/// What earlier runs on an output folder read, wrote and counted. On disk it is a list of JSON
/// lines that a run appends to, so a kill loses at most the last. Thread-safe.
class Journal {
 public:
  /// Reads, and writes nothing until `open`. With an empty path it never does.
  explicit Journal(const fs::path& output);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// Where results are stored; empty without an output folder.
  fs::path results_folder() const;
  /// Creates the folder and locks it against other runs.
  void open();

  /// `reader` stands for the code that summarises.
  Inspection inspect(const fs::path& path, const std::string& reader,
                     const std::function<std::string(std::string_view)>& summarize);

  /// Whether a run on this folder set out to write the file.
  bool owns(const fs::path& path) const;
  void claim(const fs::path& path);
  void disown(const fs::path& path);
  /// Whether the file still holds what the item with this key wrote.
  bool is_current(const fs::path& path, const Key& key);
  void record_file(const fs::path& path, const Key& key, const Key& content);

  std::optional<Metrics> metrics_of(const Item& item) const;
  std::vector<std::string> warnings_of(const Item& item) const;
  std::vector<CostSample> costs_of(const Item& item) const;
  void record_metrics(const Item& item, const Metrics& metrics,
                      const std::vector<std::string>& warnings,
                      const std::vector<CostSample>& costs);

 private:
  std::string file_entry(const fs::path& path) const;
  nlohmann::json get(const std::string& name) const;
  void put(const std::string& name, const nlohmann::json& value);

  fs::path output_;
  mutable std::mutex mutex_;
  std::map<std::string, nlohmann::json> entries_;
  std::string stamp_when_read_;
  std::ofstream log_;
  int lock_ = -1;
};

}  // namespace epiloom
