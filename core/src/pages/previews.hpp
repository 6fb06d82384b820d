#pragma once

#include "../engine/preview_planner.hpp"
#include "epiloom/pipeline.hpp"

namespace epiloom {

/// Small likenesses of what stages put out, chosen by the ports' types, for a page to show.
class Previews {
 public:
  /// Of a few views. Only `Pictures` are computed for their sake.
  static Previews for_run();
  /// For one of the `rows` that share a page: of one view, and with the cameras of the inputs.
  /// What they show is computed for their sake.
  static Previews for_bench(std::size_t rows);

  /// Call it when the stage is planned in `job`, which gets a stage that its status leaves out.
  /// `inputs` give the views' names. What passes the budget is left out.
  void add(Job& job, const std::string& stage, const Ports& inputs, const Ports& outputs);
  /// For each stage, from the last to the first; but not the photos or the bundle that another
  /// stage passes on. A later round's job may name the same stages again.
  void add(Job& job, const Pipeline& pipeline, const std::map<std::string, Ports>& outputs);

  /// Once, after the jobs: a list of objects with `stage`, `port`, `kind` and binary `data`.
  Json take();

 private:
  class PortPlanner;
  struct Entry {
    Json caption;
    std::shared_ptr<Bytes> packed = std::make_shared<Bytes>();
  };

  Previews(std::size_t bytes, std::size_t views, bool demands);

  std::size_t bytes_left_;
  std::size_t views_, pixels_, points_, vertices_, cameras_;
  bool demands_;
  std::vector<Entry> entries_;
  std::map<std::pair<std::string, std::string>, std::size_t> by_stage_and_item_;
};

}  // namespace epiloom
