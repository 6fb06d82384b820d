#pragma once

#include <optional>

#include "catch.hpp"
#include "epiloom/device.hpp"

namespace epiloom::test {

const Device& cpu_device();
/// None without a usable GPU, and then the running test is reported as skipped.
std::optional<Device> cuda_device();

}  // namespace epiloom::test

/// A test case whose body has `device`, a GPU. It is tagged `[cuda]`, and skipped without one.
#define CUDA_TEST_CASE(name, tags) \
  EPILOOM_CUDA_CASE(name, tags, INTERNAL_CATCH_UNIQUE_NAME(on_device))
/// Two test cases with one body, which has `device`: one on the CPU, and one as `CUDA_TEST_CASE`.
#define BACKEND_TEST_CASE(name, tags) \
  EPILOOM_BOTH_CASES(name, tags, INTERNAL_CATCH_UNIQUE_NAME(on_device))

#define EPILOOM_CUDA_CASE(name, tags, body)                        \
  static void body(const epiloom::Device&);                        \
  TEST_CASE(name " on CUDA", tags "[cuda]") {                      \
    if (const auto gpu = epiloom::test::cuda_device()) body(*gpu); \
  }                                                                \
  static void body(const epiloom::Device& device)
#define EPILOOM_BOTH_CASES(name, tags, body)                                 \
  static void body(const epiloom::Device&);                                  \
  TEST_CASE(name " on the CPU", tags) { body(epiloom::test::cpu_device()); } \
  EPILOOM_CUDA_CASE(name, tags, body)
