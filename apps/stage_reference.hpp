#pragma once

#include "epiloom/plugin.hpp"

// What is generated from the stages' option tables.

namespace epiloom::cli {

/// A JSON Schema, of draft 7, for pipelines of these stages.
Json pipeline_schema(const std::vector<StageType>& types);
/// A page of Markdown. It leaves out the back ends, which depend on the build.
std::string reference_page(const std::vector<StageType>& types);

/// These are also what `epiloom stages TYPE` prints.
std::string describe_ports(const std::vector<Port>& ports);
std::string describe_default(const OptionInfo& option);

}  // namespace epiloom::cli
