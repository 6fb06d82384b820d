#pragma once

#include "epiloom/bundle_problem.hpp"
#include "epiloom/model.hpp"
#include "epiloom/work.hpp"

namespace epiloom {

/// What adjustments did to a problem, as the result of a work item. It stays in host memory.
struct BundleUpdate {
  Array<Camera> cameras;
  Array<Rigid3d> sensors_from_rigs;
  Array<Capture> captures;
  Array<Vec3d> points;
  Array<std::uint8_t> removed;  ///< For each observation, 1 if a filter removed it; or empty.
  Array<char> report;           ///< Of the last adjustment, as JSON.

  auto parts() { return std::tie(cameras, sensors_from_rigs, captures, points, removed, report); }
  BundleState state() const;
};

/// A bundle-adjustment problem on its way through a pipeline.
struct Bundle {
  static constexpr std::string_view kPortType = "bundle";

  std::shared_ptr<const BundleProblem> problem;  ///< As it was read.
  Key key;                                       ///< Covers `problem` and `model`.
  std::shared_ptr<const Model> model;            ///< The COLMAP model that it came from, if any.
  bool model_is_text = false;
  Pending<BundleUpdate> update;  ///< False until a stage has adjusted it.
};

}  // namespace epiloom
