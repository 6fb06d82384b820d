#include <CLI/CLI.hpp>
#include <csignal>

#include "colmap/colmap.hpp"
#include "commands.hpp"
#include "epiloom/error.hpp"
#include "plugin_commands.hpp"

namespace {

using namespace epiloom;

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

std::atomic<bool> interrupted{false};

/// The first signal stops the run cleanly; a second ends the process.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void add_run_options(CLI::App& command, cli::RunArguments& arguments) {
  command
      .add_option("--set", arguments.request.settings,
                  "Set an option, or swap a stage with KEY type")
      ->type_name("STAGE.KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--device", arguments.device.name, "auto, cpu, cuda or cuda:N")
      ->capture_default_str();
  command
      .add_option("--threads", arguments.device.threads, "CPU threads; default: one for each core")
      ->check(CLI::Range(1, 1024));
}

void add_memory_option(CLI::App& command, cli::RunArguments& arguments) {
  command
      .add_option_function<std::size_t>(
          "--memory", [&](std::size_t bytes) { arguments.memory_bytes = bytes; },
          "Host memory for results that wait for their next use, such as 8G; the rest goes to disk")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
}

CLI::App& add_trace_flag(CLI::App& command, cli::RunArguments& arguments) {
  command.add_flag("--trace", arguments.traces, "Write trace.json, a timeline that Perfetto opens");
  return command;
}

void add_output_option(CLI::App& command, cli::RunArguments& arguments) {
  command
      .add_option_function<std::string>(
          "--output", [&](const std::string& path) { arguments.request.output = path; },
          "The folder for its results")
      ->type_name("DIR")
      ->required();
}

CLI::App& add_pipeline_command(CLI::App& app, const char* name, const char* help,
                               cli::RunArguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("pipeline", arguments.request.pipeline,
                  "A JSON file, or the name of a built-in one, such as dense")
      ->required();
  command
      .add_option_function<std::string>(
          "--input", [&](const std::string& path) { arguments.request.input = path; },
          "What the pipeline reads")
      ->type_name("PATH");
  add_output_option(command, arguments);
  add_run_options(command, arguments);
  add_memory_option(command, arguments);
  return command;
}

CLI::App& add_bench_command(CLI::App& app, cli::RunArguments& arguments, BenchRequest& request) {
  CLI::App& command = *app.add_subcommand("bench", "Compare alternatives for one stage");
  command
      .add_option("config", request.config,
                  "A JSON file, or the name of a built-in one, such as stereo")
      ->required();
  command
      .add_option_function<std::vector<std::string>>(
          "--input", [&](const auto& paths) { request.inputs.assign(paths.begin(), paths.end()); },
          "What the pipeline reads, one after another; default: the built-in scene")
      ->type_name("PATH");
  add_output_option(command, arguments);
  add_run_options(command, arguments);
  command.add_option("--only", request.only, "The alternatives to run; default: all")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--warmups", request.warmups, "Untimed runs of each alternative");
  command.add_option("--repeats", request.repeats, "Timed runs of each alternative");
  command
      .add_option("--best-cost", request.best_cost,
                  "What solvers are timed against; default: the lowest that one reaches")
      ->check(CLI::PositiveNumber.description(""));
  command
      .add_option_function<std::string>(
          "--baseline", [&](const std::string& path) { request.baseline = path; },
          "An earlier bench.json; a row that got worse makes the exit status 1")
      ->check(CLI::ExistingFile.description(""))
      ->type_name("FILE");
  return command;
}

CLI::App& add_new_plugin_command(CLI::App& app, std::string& name, std::string& interface) {
  CLI::App& command = *app.add_subcommand("new-plugin", "Write a small plugin project that works");
  command.add_option("name", name, "Of the new folder, the plugin and its stage type")->required();
  command
      .add_option("--interface", interface,
                  "stereo, mvs, fusion, registration, tracker, linear_system, bundle or stage")
      ->required();
  return command;
}

CLI::App& add_check_plugin_command(CLI::App& app, cli::CheckArguments& arguments) {
  CLI::App& command = *app.add_subcommand("check-plugin", "Test stages against their contracts");
  command.add_option("plugin", arguments.plugin, "A plugin's .so file, or one stage type")
      ->required();
  command.add_option("--set", arguments.settings, "Set an option")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command
      .add_option("--device", arguments.device.name,
                  "auto for each usable back end; or only cpu, cuda or cuda:N")
      ->capture_default_str();
  command.add_option("--threads", arguments.device.threads, "CPU threads, to compare with one")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  return command;
}

std::vector<std::string> command_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  return names;
}

int dispatch(int argc, char** argv) {
  // As `epiloom colmap`, or through a link of that name.
  for (int word = 0; word < std::min(argc, 2); ++word) {
    if ((word == 0 ? fs::path(argv[0]).filename() : argv[1]) != "colmap") continue;
    cli::colmap::run({argv + word + 1, argv + argc}, interrupted);
    return 0;
  }

  CLI::App app("Dense 3D reconstruction on the GPU.", "epiloom");
  app.set_version_flag("--version", "epiloom " EPILOOM_VERSION);
  app.require_subcommand(1);

  cli::RunArguments arguments{.device = {.interrupted = &interrupted}};
  bool as_json = false;
  std::string type;
  int status = 0;

  add_trace_flag(add_pipeline_command(app, "run", "Run a pipeline", arguments), arguments)
      .callback([&] { cli::run(arguments); });
  add_pipeline_command(app, "plan", "Validate a pipeline, and list its work and what that needs",
                       arguments)
      .callback([&] { cli::plan(arguments, as_json); })
      ->add_flag("--json", as_json, "Print JSON");

  BenchRequest benchmark;
  add_bench_command(app, arguments, benchmark).callback([&] {
    status = cli::bench(arguments, benchmark) ? 0 : kFailed;
  });

  CLI::App& stages = *app.add_subcommand("stages", "List the stage types, or describe one");
  stages.add_option("type", type, "A stage type");
  auto listing = cli::Listing::text;
  CLI::App& forms = *stages.add_option_group("Forms")->require_option(0, 1);
  forms.add_flag_callback(
      "--json", [&] { listing = cli::Listing::json; }, "Print JSON");
  forms.add_flag_callback(
      "--schema", [&] { listing = cli::Listing::schema; }, "Print a JSON Schema for pipelines");
  forms.add_flag_callback(
      "--markdown", [&] { listing = cli::Listing::markdown; }, "Print a reference page");
  stages.callback([&] { cli::stages(type, listing); });

  std::string demo_output = "epiloom-demo";
  CLI::App& demo =
      *app.add_subcommand("demo", "Reconstruct the built-in scene and score the result");
  demo.add_option("--output", demo_output, "The folder for the results")
      ->type_name("DIR")
      ->capture_default_str();
  add_run_options(demo, arguments);
  add_memory_option(demo, arguments);
  add_trace_flag(demo, arguments);
  demo.callback([&] {
    arguments.request.output = demo_output;
    cli::demo(arguments);
  });

  std::string interface;
  add_new_plugin_command(app, type, interface).callback([&] { cli::new_plugin(type, interface); });
  cli::CheckArguments checking{.device = {.threads = 3, .interrupted = &interrupted}};
  add_check_plugin_command(app, checking).callback([&] {
    status = cli::check_plugin(checking) ? 0 : kFailed;
  });

  app.add_subcommand("colmap", "Run a COLMAP command, with COLMAP's flags");
  app.add_subcommand("doctor", "Report the GPUs, the driver and the plugins")->callback([&] {
    status = cli::doctor() ? 0 : kFailed;
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty()) {
      throw InputError(unknown_name("command", argv[1], command_names(app)));
    }
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  stop_on_signals();
  try {
    return dispatch(argc, argv);
  } catch (const Cancelled&) {
    std::cerr << "epiloom: interrupted; the same command goes on from here\n";
  } catch (const InputError& error) {
    std::cerr << "epiloom: " << error.what() << '\n';
    return kBadInput;
  } catch (const std::exception& error) {
    std::cerr << "epiloom: " << error.what() << '\n';
  }
  return kFailed;
}
