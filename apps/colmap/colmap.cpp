#include "colmap.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>
#include <unistd.h>

#include "../console.hpp"
#include "epiloom/error.hpp"
#include "flags.hpp"
#include "installed.hpp"
#include "project_file.hpp"

namespace epiloom::cli::colmap {
namespace {

bool asks_for_help(const std::string& word) { return word == "-h" || word == "--help"; }

/// A name that ends in `*` stands for all that begin like it.
bool is_named(const Flag& flag, const std::string& name) {
  const std::size_t length = flag.name.ends_with('*') ? flag.name.size() - 1 : flag.name.size() + 1;
  return strncasecmp(flag.name.c_str(), name.c_str(), length) == 0;
}

bool has_flag(const Command& command, const std::string& name) {
  return std::ranges::any_of(command.flags, [&](const Flag& flag) { return is_named(flag, name); });
}

std::vector<Given> read_words(const Command& command, std::span<const std::string> words) {
  std::vector<Given> given;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    if (!name.starts_with("--") || !has_flag(command, name.substr(2))) {
      std::vector<std::string> known;
      for (const Flag& flag : command.flags) known.push_back("--" + flag.name);
      throw InputError(unknown_name("flag", name, known));
    }
    if (equals == std::string::npos && (word + 1 == words.end() || word[1].starts_with("--"))) {
      throw InputError(name + " needs a value");
    }
    given.push_back(
        {name.substr(2), equals == std::string::npos ? *++word : word->substr(equals + 1)});
  }
  return given;
}

/// Puts the entries of `--project_path` first. Sections for other commands are passed over.
void add_project_file(const Command& command, std::vector<Given>& given, Translation& translation) {
  const auto project = std::ranges::find(given, "project_path", &Given::flag);
  if (project == given.end()) return;
  const std::vector<Given> entries = read_project_file(project->text);
  for (const auto& [name, text] : entries) {
    const std::size_t dot = name.find('.');
    const bool is_ours = dot == std::string::npos ||
                         std::ranges::any_of(command.flags, [&, &name = name](const Flag& flag) {
                           return flag.name.starts_with(name.substr(0, dot + 1));
                         });
    if (is_ours && !has_flag(command, name)) translation.ignored.push_back(name);
  }
  given.insert(given.begin(), entries.begin(), entries.end());
}

Translation translate(const Command& command, std::vector<Given> given) {
  Translation translation;
  translation.request.pipeline =
      install_prefix() / "share/epiloom/configs/colmap" / (command.name + ".json");
  add_project_file(command, given, translation);
  for (const Flag& flag : command.flags) {
    std::vector<Given> uses;
    for (const Given& use : given) {
      if (!is_named(flag, use.flag)) continue;
      if (flag.name != "set") uses.clear();
      if (!use.text.empty()) uses.push_back(use);
    }
    if (flag.required && uses.empty()) throw InputError(fmt::format("--{} is required", flag.name));
    for (const Given& use : uses) {
      with_context("--" + flag.name, [&] { flag.apply(translation, flag.name, use.text); });
    }
  }
  return translation;
}

Json to_value(const OptionInfo& option, const std::string& text) {
  if (option.type == "boolean") return to_boolean(text);
  if (option.type != "integer" && option.type != "number") return text;
  const double number = to_number(text);
  // COLMAP's "not set": -1, and for a limit also 0.
  const bool is_unset = number == -1 || (number == 0 && option.default_value.is_null());
  return is_unset && number < option.lowest ? option.default_value : Json(number);
}

/// Sets the options after loading, so that a path with `${` in it stays as it is.
Pipeline load_pipeline(Translation& translation, const Registry& registry) {
  Pipeline pipeline = Pipeline::load(translation.request, registry);
  for (const Translation::Setting& setting : translation.settings) {
    Pipeline::Step& step = *std::ranges::find(pipeline.steps, setting.stage, &Pipeline::Step::id);
    const auto option = std::ranges::find(step.type.options, setting.option, &OptionInfo::name);
    if (option == step.type.options.end()) {
      if (!setting.flag.empty()) translation.ignored.push_back(setting.flag);
      continue;
    }
    with_context("--" + setting.flag, [&] {
      step.options[setting.option] = to_value(*option, setting.text);
      step.options = resolve_options(step.type.options, step.options);
    });
  }
  return pipeline;
}

/// Where the journal, `run.json` and `report.html` go: hidden in the workspace, or else in a
/// folder that goes with this object.
class RecordFolder {
 public:
  RecordFolder(const fs::path& workspace, const std::string& command)
      : is_temporary_(workspace.empty() ||
                      (fs::exists(workspace) && access(workspace.c_str(), W_OK) != 0)),
        path_(is_temporary_ ? fs::temp_directory_path() / "epiloom-XXXXXX"
                            : workspace / ".epiloom" / command) {
    if (is_temporary_ && mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
    }
  }
  RecordFolder(const RecordFolder&) = delete;
  RecordFolder& operator=(const RecordFolder&) = delete;
  ~RecordFolder() {
    if (std::error_code ignored; is_temporary_) fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  bool is_temporary() const { return is_temporary_; }

 private:
  bool is_temporary_;
  std::string path_;
};

void execute(const Command& command, Translation translation) {
  const fs::path workspace = command.finish(translation);
  const Device device(
      translation.device);  // First, so that the GPU starts while the input is read.
  const Registry registry;
  Pipeline pipeline = load_pipeline(translation, registry);
  Console console;
  if (!translation.ignored.empty()) {
    console.note(fmt::format("these have no meaning here, and are ignored: --{}",
                             fmt::join(translation.ignored, ", --")));
  }

  const RecordFolder folder(workspace, command.name);
  JobOptions options{.output = folder.path(), .observer = &console, .replaces_files = true};
  if (translation.memory_bytes) {  // Project files state COLMAP's 32 GB on any machine.
    options.memory_bytes = static_cast<std::size_t>(
        std::min(*translation.memory_bytes, 0.5 * double(device.free_bytes(Memory::host))));
  }
  const Json record = PipelineRun(std::move(pipeline), registry, device, options).run();
  console.note(fmt::format("{} done in {:.2f} s on {}{}", command.name,
                           record["seconds"].get<double>(),
                           record["device"]["name"].get<std::string>(),
                           folder.is_temporary() ? "" : "; see " + folder.path() + "/report.html"));
}

void print_help(const Command& command) {
  fmt::print("Usage: epiloom colmap {} --FLAG VALUE...\n\n", command.name);
  for (const Flag& flag : command.flags) {
    fmt::print("  --{:<50} {}{}\n", flag.name, flag.required ? "required: " : "", flag.help);
  }
  fmt::print(
      "\nSTAGE.KEY is an option of configs/colmap/{}.json. If the stage has no such option, a "
      "notice names the flag.\n",
      command.name);
}

[[noreturn]] void pass_on(const std::vector<std::string>& words, const std::string& request) {
  pass_to_installed(words);
  throw InputError(fmt::format(
      "{} needs COLMAP itself, and no colmap on the PATH is it; install it, on Debian or Ubuntu "
      "with `sudo apt-get install colmap`",
      request));
}

}  // namespace

void run(const std::vector<std::string>& words, const std::atomic<bool>& interrupted) {
  const std::vector<Command> ours = commands();
  if (words.empty() || words[0] == "help" || asks_for_help(words[0])) {
    fmt::print("Usage: epiloom colmap COMMAND --FLAG VALUE...\n\nepiloom runs these:\n");
    for (const Command& command : ours) fmt::print("  {}\n", command.name);
    fmt::print("Any other goes to the installed colmap.\n\n");
    return pass_to_installed({"help"});  // Scripts read COLMAP's version there.
  }
  const auto command = std::ranges::find(ours, words[0], &Command::name);
  if (command == ours.end()) pass_on(words, fmt::format("the command \"{}\"", words[0]));
  if (std::ranges::any_of(words, asks_for_help)) return print_help(*command);

  Translation translation = translate(*command, read_words(*command, std::span(words).subspan(1)));
  if (!translation.needs_colmap.empty()) {
    fmt::print(stderr, "only COLMAP does {}; passing the command on\n", translation.needs_colmap);
    pass_on(words, translation.needs_colmap);
  }
  translation.device.interrupted = &interrupted;
  execute(*command, std::move(translation));
}

}  // namespace epiloom::cli::colmap
