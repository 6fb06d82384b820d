#pragma once

#include "epiloom/device.hpp"

namespace epiloom::cli {

/// Writes a project in the new folder `name`.
void new_plugin(const std::string& name, const std::string& interface);

struct CheckArguments {
  std::string plugin;                 ///< A `.so` file, or one stage type.
  std::vector<std::string> settings;  ///< Each `KEY=VALUE`.
  DeviceOptions device;
};

/// False if a stage breaks a rule.
bool check_plugin(const CheckArguments& arguments);

}  // namespace epiloom::cli
