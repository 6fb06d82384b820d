#include "bundle.hpp"

#include "stages.hpp"

namespace epiloom::test {

Adjustment Adjuster::operator()(const BundleProblem& problem, const Json& options) const {
  return registry().create_as<BundleAdjuster>(type, options)->run(Stream(device), problem);
}

}  // namespace epiloom::test
