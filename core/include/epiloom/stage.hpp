#pragma once

#include <any>
#include <map>
#include <string>
#include <vector>

#include "epiloom/work.hpp"

namespace epiloom {

struct Port {
  std::string name;
  std::string type;

  template <class Collection>
  static Port of(std::string name) {
    return {std::move(name), std::string(Collection::kPortType)};
  }
};

/// The ports that the implementations of an interface share.
struct Interface {
  std::string name = "stage";
  std::vector<Port> inputs;
  std::vector<Port> outputs;  ///< A pipeline that names only the stage gets the first.
};

/// Collections, by port name.
using Ports = std::map<std::string, std::any>;

template <class Collection>
const Collection& port(const Ports& ports, std::string_view name) {
  return std::any_cast<const Collection&>(ports.at(std::string(name)));
}

/// A step of a pipeline. A class that implements it has a nested `Options`, a constructor from
/// them, and a static `interface()`.
class Stage {
 public:
  virtual ~Stage() = default;

  /// Checks the input, adds the work items, and says what the outputs will hold. It is quick, and
  /// writes nothing. The stage outlives its items.
  virtual Ports plan(Planner& planner, const Ports& inputs) const = 0;
  /// The outside programs that it runs, each with its arguments, for `epiloom plan` to show.
  virtual std::vector<std::vector<std::string>> programs() const { return {}; }

  bool runs_on_cuda = false;  ///< Set by the registry, from how the plugin registered the type.
};

}  // namespace epiloom
