#pragma once

#include "epiloom/linear_system.hpp"
#include "epiloom/stage.hpp"

namespace epiloom {

struct MatchSets {
  static constexpr std::string_view kPortType = "plane_matches";

  std::vector<Pending<PlaneMatches>> sets;
  BasicLoss<float> loss;
};

struct LinearSystems {
  static constexpr std::string_view kPortType = "linear_systems";

  std::vector<Pending<Held<LinearSystem>>> systems;  ///< For each set of matches.
};

/// Adds up the point-to-plane normal equations of given matches.
class LinearSystemBuilder : public Stage {
 public:
  static Interface interface() {
    return {
        "linear_system", {Port::of<MatchSets>("matches")}, {Port::of<LinearSystems>("systems")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const final;

  /// Runs on arrays in host or device memory, and waits for the result. A match's weight is its own
  /// times the slope of `loss` at its distance. Throws `InputError`.
  LinearSystem run(const Stream& stream, const PlaneMatches& matches,
                   const BasicLoss<float>& loss = {}) const;

 protected:
  /// The arrays are in the stream's memory and of one shape; they may be empty.
  virtual LinearSystem build(const Stream& stream, const PlaneMatches& matches,
                             const BasicLoss<float>& loss) const = 0;
};

/// For a stage with the option `builder`.
struct UsesBuilder {
  static constexpr std::string_view kBuiltIn = "point_to_plane";

  /// Set by the registry; null for the built-in one, which runs fused with the stage's own loop.
  std::shared_ptr<const LinearSystemBuilder> builder;
};

}  // namespace epiloom
