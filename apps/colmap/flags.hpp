#pragma once

#include <functional>

#include "epiloom/pipeline.hpp"

// COLMAP's commands and flags, and what each means here.

namespace epiloom::cli::colmap {

/// What a command's flags ask for.
struct Translation {
  /// It has no meaning if the stage's type lacks the option.
  struct Setting {
    std::string flag, stage, option, text;
  };

  PipelineRequest request;
  std::vector<Setting> settings;
  DeviceOptions device;
  std::optional<double> memory_bytes;
  std::vector<std::string> ignored;  ///< Flags that have no meaning here.
  std::string needs_colmap;          ///< A flag and its value, if only COLMAP can do that.
};

struct Flag {
  using Apply = std::function<void(Translation&, const std::string& flag, const std::string& text)>;

  std::string name;
  std::string help;
  Apply apply;
  bool required = false;
};

struct Command {
  std::string name;         ///< Also of its pipeline in `configs/colmap/`.
  std::vector<Flag> flags;  ///< They apply in this order.
  /// Adds what the flags imply. Returns the workspace that keeps the run's record, or nothing.
  fs::path (*finish)(Translation&);
};

std::vector<Command> commands();

/// These take what COLMAP takes, and else throw `InputError`.
bool to_boolean(const std::string& text);
double to_number(const std::string& text);

}  // namespace epiloom::cli::colmap
