#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace epiloom {

/// The user's command, pipeline or data is at fault. The message names where and why.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The run was asked to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("interrupted") {}
};

/// `unknown KIND "NAME"`, followed by the nearest of `known` or, if none is near, by all of them.
std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& known);

/// Calls `work`, and puts `where` in front of the message of what it throws. The `plugin`
/// that did the work, if given, is named for failures that are not the input's fault.
template <class Work>
decltype(auto) with_context(const std::string& where, Work&& work, const std::string& plugin = "") {
  const auto failure = [&](const char* cause) {
    return std::runtime_error(where + ": " + cause + (plugin.empty() ? "" : "\n  in " + plugin));
  };
  try {
    return work();
  } catch (const Cancelled&) {
    throw;
  } catch (const InputError& error) {
    throw InputError(where + ": " + error.what());
  } catch (const std::exception& error) {
    throw failure(error.what());
  } catch (...) {
    throw failure("it threw something that is not a std::exception");
  }
}

}  // namespace epiloom
