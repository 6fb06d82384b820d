#pragma once

#include "config.hpp"

namespace epiloom::benchmarking {

/// The rows of an earlier `bench.json` that this benchmark also has.
class Baseline {
 public:
  /// Throws `InputError` if the file is no report, or has no such row that ran.
  Baseline(const fs::path& path, const Config& config);

  const std::string& device() const { return device_; }
  /// Each with its `input`, `alternative` and `message`.
  Json regressions_in(const Json& report) const;

 private:
  struct Row {
    std::string input;
    std::string alternative;
    double median_seconds = 0;
    double max_seconds = 0;
    std::map<std::string, double> accuracy;
  };

  static std::vector<std::string> complaints(const Row& old, const Json& input, const Json& judged);

  std::string device_;
  std::vector<Row> rows_;
};

/// The name and the thread count in a report's `device`.
std::string device_of(const Json& report);

}  // namespace epiloom::benchmarking
