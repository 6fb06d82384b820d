#pragma once

#include "backends.hpp"
#include "epiloom/collections.hpp"
#include "epiloom/options.hpp"
#include "scenes/stereo.hpp"

namespace epiloom::test {

/// Every matcher, for the tests that all must pass.
inline const std::vector<std::string> kMatcherTypes{"opencv_sgbm", "csbp", "sgm"};

/// Runs a matcher in memory, and returns the map in host memory.
DisparityMap match_pair(const Device& device, const std::string& type, const Json& options,
                        const StereoPair& pair);

}  // namespace epiloom::test

/// A `BACKEND_TEST_CASE` whose body runs for each of `kMatcherTypes`, and has `type` and `device`.
#define MATCHER_TEST_CASE(name) EPILOOM_MATCHER_CASES(name, INTERNAL_CATCH_UNIQUE_NAME(matching))

#define EPILOOM_MATCHER_CASES(name, body)                          \
  static void body(const std::string&, const epiloom::Device&);    \
  BACKEND_TEST_CASE(name, "[stereo][matcher]") {                   \
    for (const std::string& type : epiloom::test::kMatcherTypes) { \
      CAPTURE(type);                                               \
      body(type, device);                                          \
    }                                                              \
  }                                                                \
  static void body(const std::string& type, const epiloom::Device& device)
