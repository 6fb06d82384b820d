#pragma once

#include "epiloom/linear_system.hpp"
#include "epiloom/stage.hpp"

namespace epiloom {

/// Adds up the point-to-plane normal equations of given matches.
class LinearSystemBuilder : public Stage {
 public:
  static Interface interface() { return {"linear_system", {}, {}}; }

  Ports plan(Planner&, const Ports&) const final { return {}; }

  /// Runs on arrays in host or device memory, and waits for the result. A match's weight is its own
  /// times the slope of `loss` at its distance. Throws `InputError`.
  LinearSystem run(const Stream& stream, const PlaneMatches& matches,
                   const BasicLoss<float>& loss = {}) const {
    return build(stream, matches, loss);
  }

 protected:
  /// The arrays are in the stream's memory and of one shape; they may be empty.
  virtual LinearSystem build(const Stream& stream, const PlaneMatches& matches,
                             const BasicLoss<float>& loss) const = 0;
};

/// For a stage with the option `builder`.
struct UsesBuilder {
  /// Set by the registry; null for the built-in one, which runs fused with the stage's own loop.
  std::shared_ptr<const LinearSystemBuilder> builder;
};

}  // namespace epiloom
