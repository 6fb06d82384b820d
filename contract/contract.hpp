#pragma once

#include "epiloom/registry.hpp"

namespace epiloom::contract {

struct Verdict {
  std::string rule;
  bool passed = false;
  std::string detail;
};

/// Why no rule can be checked for this type; empty if they can.
std::string obstacle(const StageType& type, const Json& options);

/// Runs the type on built-in scenes, on the back end that `device` names, and reports each rule.
void check(const Registry& registry, const std::string& type, const Json& options,
           const DeviceOptions& device, const std::function<void(const Verdict&)>& report);

}  // namespace epiloom::contract
