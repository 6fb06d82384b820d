#pragma once

#include "epiloom/pipeline.hpp"

// What runs and benchmarks of a pipeline share.

namespace epiloom {

/// `outputs` has the ports of the earlier steps, by their ids.
inline Ports inputs_of(const Pipeline::Step& step, const std::map<std::string, Ports>& outputs) {
  Ports inputs;
  for (const auto& [name, source] : step.inputs) {
    inputs[name] = outputs.at(source.stage).at(source.port);
  }
  return inputs;
}

/// For `with_context`.
inline std::string place_of(const Pipeline::Step& step) { return "stage \"" + step.id + '"'; }

inline Json describe_device(const Device& device) {
  return {{"backend", to_string(device.backend())},
          {"name", device.description()},
          {"threads", device.threads()}};
}

}  // namespace epiloom
