#pragma once

#include <sys/types.h>

#include "epiloom/options.hpp"
#include "folder.hpp"

namespace epiloom::test {

using Arguments = std::vector<std::string>;

struct Outcome {
  int status = 0;  ///< 128 plus the signal, if one ended it.
  std::string out;
  std::string err;
};

/// The `epiloom` program beside the tests, running. It is killed if nobody waits for it.
class Program {
 public:
  /// `environment` holds `NAME=VALUE` entries. `EPILOOM_PLUGIN_PATH` is empty unless it is there.
  /// It works in `folder`, which by default is a temporary one.
  explicit Program(const Arguments& arguments, const Arguments& environment = {},
                   const fs::path& folder = ".");
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Throws if the program ends without making the file.
  void wait_for_file(const fs::path& path) const;
  void send(int signal) const;
  Outcome wait();

 private:
  TempFolder logs_;
  pid_t pid_ = 0;
};

Outcome run_program(const Arguments& arguments, const Arguments& environment = {});

/// The arguments of `epiloom run`; on the CPU, unless `more` names a device.
Arguments run_command(const std::string& pipeline, const fs::path& input, const fs::path& output,
                      const Arguments& more = {});
/// Runs that command, fails the test unless it succeeds, and returns `run.json`.
Json run_pipeline(const std::string& pipeline, const fs::path& input, const fs::path& output,
                  const Arguments& more = {}, const Arguments& environment = {});
/// Runs that command, checks that it exits with 2 and creates no `output`, and returns stderr.
std::string refused_run(const std::string& pipeline, const fs::path& input, const fs::path& output,
                        const Arguments& more = {}, const Arguments& environment = {});

/// From `run.json` or a plan: how many items of the stage were not reused.
int items_run(const Json& record, const std::string& stage);
double metric(const Json& record, const std::string& stage, const std::string& name);

/// Holds the `numbers` plugin, and the `foreign` folder of plugins that do not load.
fs::path test_plugin_folder();
/// The environment in which the program finds `numbers`.
Arguments with_test_plugins();

}  // namespace epiloom::test
