#pragma once

#include <optional>
#include <vector>

#include "epiloom/device.hpp"
#include "epiloom/files.hpp"

namespace epiloom::exec {

class ProgramFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The executable file of this name: on `PATH`, unless the name holds a slash.
std::optional<fs::path> find_program(const std::string& name);

/// Runs a program without a shell or input, and appends what it prints to `log`. Throws
/// `ProgramFailed` unless it succeeds; an interruption of `device` kills it. Returns its peak
/// resident bytes, as sampled.
std::size_t run_program(const fs::path& program, std::vector<std::string> arguments,
                        const fs::path& log, const Device& device);

}  // namespace epiloom::exec
