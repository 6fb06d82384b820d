#pragma once

#include <deque>

#include "preview_planner.hpp"

namespace epiloom {

using Metrics = std::map<std::string, double>;

struct Item {
  enum class Kind : std::uint8_t { result, file, measurement, preview };

  Kind kind = Kind::result;
  int stage = 0;
  Work work;
  std::function<Record(Task&)> run;
  fs::path path;  ///< Of its file, or of where its result is stored.
  std::shared_ptr<Bytes> preview;
  bool demands = true;  ///< Its needs are computed for it.

  // Set when the job is prepared.
  std::string identity;  ///< The same in each run, whatever the options and the input hold.
  Key key;
  int depth = 0;        ///< The longest chain of needs below it.
  bool stored = false;  ///< `path` holds its result.
  bool to_run = false;
  int uses = 0;  ///< How often the items to run need it.
};

struct StageNode {
  StageIdentity identity;
  StageStatus status;
  std::shared_ptr<MemoryMeter> meter = std::make_shared<MemoryMeter>();
  bool is_listed = true;  ///< False for the previews of the stage with the same id.
};

/// What the names of a stage's stored results start with.
inline std::string results_prefix(const std::string& stage) { return Key().add(stage).hex() + '-'; }

/// An item comes after all that it needs.
struct Graph {
  std::vector<Item> items;
  std::deque<StageNode> stages;
};

}  // namespace epiloom
