#include <fmt/format.h>

#include <random>

#include "epiloom/error.hpp"
#include "epiloom/plugin.hpp"
#include "owned_folder.hpp"
#include "process.hpp"

namespace epiloom::exec {
namespace {

bool is_within(const fs::path& path, const fs::path& folder) {
  const auto real = [](const fs::path& given) { return fs::weakly_canonical(fs::absolute(given)); };
  return *real(path).lexically_relative(real(folder)).begin() != "..";
}

/// The sorted files at or below `path`, except those in `skipped` and in runs' output folders.
std::vector<fs::path> files_below(const fs::path& path, const fs::path& skipped) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return {path};
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(path, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::end(entry); ++entry) {
    const fs::path& found = entry->path();
    if (entry->is_regular_file(ignored)) {
      files.push_back(found);
    } else if (found.filename() == ".epiloom" || fs::exists(found / ".epiloom", ignored) ||
               fs::equivalent(found, skipped, ignored)) {
      entry.disable_recursion_pending();
    }
  }
  std::ranges::sort(files);
  return files;
}

class Exec final : public Stage {
 public:
  struct Options {
    std::vector<TextList> commands;
    std::vector<TextList> fallback;
    TextList reads;
    TextList ignores;
    fs::path writes;
    std::string if_missing;

    static auto fields() {
      using O = Options;
      return std::tuple{
          Field{"commands", &O::commands, "Each a program and its arguments, run in turn."},
          Field{"fallback", &O::fallback, "Commands to start over with if one of those fails."},
          Field{"reads", &O::reads, "The files and folders that the results depend on."},
          Field{"ignores", &O::ignores, "Extensions of files in those folders that do not count."},
          Field{"writes", &O::writes, "The folder for the results. It is emptied first."},
          Field{"if_missing", &O::if_missing, "How to install a program that is not found.",
                Affects::plan_only}};
    }
  };

  static Interface interface() { return {}; }

  explicit Exec(Options options) : options_(std::move(options)), folder_(options_.writes) {
    if (options_.commands.empty()) throw InputError(R"(option "commands" is required)");
    for (const TextList& command : programs()) program_of(command);
  }

  std::vector<TextList> programs() const override {
    std::vector<TextList> all = options_.commands;
    all.insert(all.end(), options_.fallback.begin(), options_.fallback.end());
    return all;
  }

  Ports plan(Planner& planner, const Ports&) const override {
    const Key key = key_of_inputs(planner);
    const std::optional<std::string> intact = folder_.token_if_intact(key, planner);
    if (!intact) folder_.require_ours();
    // The engine knows only keys, so a new token is what makes it redo damaged files.
    const std::string token = intact.value_or(std::to_string(std::random_device()()));
    planner.add_measurement({.phase = "run", .key = Key(key).add(token)},
                            [=, this](Task& task) { run(task, key, token); });
    return {};
  }

 private:
  fs::path program_of(const TextList& command) const {
    if (command.empty()) throw InputError("a command starts with its program");
    for (const std::string& argument : command) {
      if (argument.find('\0') != std::string::npos) throw InputError("an argument holds a NUL");
    }
    if (const auto program = find_program(command.front())) return *program;
    const std::string& advice = options_.if_missing;
    throw InputError(fmt::format("the program \"{}\" is not installed, or not executable{}{}",
                                 command.front(), advice.empty() ? "" : "; ", advice));
  }

  Key key_of_inputs(Planner& planner) const {
    Key key;
    for (const TextList& command : programs())
      key.add_each(command).add(planner.inspect(program_of(command)));
    for (const std::string& path : options_.reads) {
      if (path.empty() || is_within(path, options_.writes)) {
        throw InputError(fmt::format(R"("reads" has "{}", which must lie outside "writes")", path));
      }
      std::vector<fs::path> files = files_below(path, options_.writes);
      std::erase_if(files, [&](const fs::path& file) { return file != path && is_ignored(file); });
      std::vector<Key> contents(files.size());
      planner.device().parallel_for(static_cast<int>(files.size()), [&](int i) {
        contents[i] = planner.inspect(files[i]).add(files[i].string());
      });
      key.add_each(contents);
    }
    return key;
  }

  bool is_ignored(const fs::path& file) const {
    return std::ranges::any_of(options_.ignores, [&](const std::string& extension) {
      return strcasecmp(file.extension().c_str(), extension.c_str()) == 0;
    });
  }

  void run_in_turn(Task& task, const std::vector<TextList>& commands) const {
    folder_.begin();
    const fs::path log = options_.writes / "exec.log";
    std::size_t peak_bytes = 0;
    for (const TextList& command : commands) {
      task.note(fmt::format("running {}{}; it prints to {}", command[0],
                            command.size() > 1 ? ' ' + command[1] : "", log.string()));
      peak_bytes = std::max(peak_bytes,
                            run_program(program_of(command), command, log, task.stream().device()));
    }
    task.count("peak_program_bytes", double(peak_bytes));
  }

  void run(Task& task, const Key& key, const std::string& token) const {
    try {
      run_in_turn(task, options_.commands);
    } catch (const ProgramFailed&) {
      if (options_.fallback.empty()) throw;
      task.note("that failed; starting over with the fallback");
      run_in_turn(task, options_.fallback);
    }
    folder_.finish(key, token);
  }

  Options options_;
  OwnedFolder folder_;
};

}  // namespace
}  // namespace epiloom::exec

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::exec::Exec>("exec", epiloom::RunsOn::cpu,
                                     "Runs outside programs on files, without a shell.");
}
