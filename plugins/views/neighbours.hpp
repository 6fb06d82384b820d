#pragma once

#include <memory>
#include <vector>

#include "epiloom/geometry.hpp"

namespace epiloom::views {

/// Finds the places nearest to one, and an ever thinner sample of those farther off: some at every
/// distance, and O(log n) in all.
class Neighbours {
 public:
  explicit Neighbours(const std::vector<Vec3d>& places);
  ~Neighbours();

  /// In the order of their indices.
  std::vector<int> around(const Vec3d& place) const;

 private:
  class Level;
  std::vector<std::unique_ptr<Level>> levels_;
};

}  // namespace epiloom::views
