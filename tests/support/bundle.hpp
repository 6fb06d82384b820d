#pragma once

#include "backends.hpp"
#include "epiloom/bundle_adjuster.hpp"
#include "scenes/bundle.hpp"

namespace epiloom::test {

/// A stage type on a device.
struct Adjuster {
  std::string type;
  Device device;

  Adjustment operator()(const BundleProblem& problem, const Json& options = Json::object()) const;
};

}  // namespace epiloom::test

/// Three test cases with one body, which has `adjust`: `ceres`, and `schur_pcg` on each back end.
#define ADJUSTER_TEST_CASE(name) EPILOOM_ADJUSTER_CASES(name, INTERNAL_CATCH_UNIQUE_NAME(adjusting))

#define EPILOOM_ADJUSTER_CASES(name, body)                           \
  static void body(const epiloom::test::Adjuster&);                  \
  TEST_CASE(name " with ceres", "[bundle][ceres]") {                 \
    body({"ceres", epiloom::test::cpu_device()});                    \
  }                                                                  \
  BACKEND_TEST_CASE(name " with schur_pcg", "[bundle][schur_pcg]") { \
    body({"schur_pcg", device});                                     \
  }                                                                  \
  static void body(const epiloom::test::Adjuster& adjust)
