#pragma once

#include <functional>

#include "catch.hpp"
#include "epiloom/error.hpp"

namespace epiloom::test {

/// The message of the `Error` that `work` throws; empty if it throws nothing.
template <class Error>
std::string message_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace epiloom::test

/// The message of the `InputError` that the expression throws: `CHECK_THAT(REFUSAL(f()), Has(..))`.
#define REFUSAL(...) epiloom::test::message_of<epiloom::InputError>([&] { (void)(__VA_ARGS__); })
/// The same for any exception.
#define FAILURE(...) epiloom::test::message_of<std::exception>([&] { (void)(__VA_ARGS__); })
