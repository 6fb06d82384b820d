#include "contract.hpp"

#include <fmt/format.h>

#include <future>

#include "epiloom/error.hpp"
#include "trial.hpp"

namespace epiloom::contract {
namespace {

struct Terms {
  std::string_view interface;
  Trial* trial;
  const char* measure = nullptr;  ///< What `Findings::error` is; null without a truth.
  double limit = 0;               ///< A naive method meets it, and a wrong one does not.
};

/// The last are for all other interfaces.
constexpr std::array kTerms{
    Terms{"stereo", try_stereo, "share of visible pixels missing or over 1 px off", 0.25},
    Terms{"mvs", try_dense, "share of pixels missing or over 2% off", 0.4},
    Terms{"fusion", try_dense, "share of points missing or over 0.01 off the surface", 0.05},
    Terms{"registration", try_registration, "pose error, in metres plus radians", 0.05},
    Terms{"tracker", try_tracker, "largest pose error, in metres plus radians", 0.02},
    Terms{"linear_system", try_linear_system, "relative error of the sums", 1e-3},
    Terms{"bundle", try_bundle, "cost over that of the truth", 1.5},
    Terms{"stage", try_dense}};

const Terms& terms_of(const Interface& interface) {
  return *std::ranges::find(kTerms.begin(), kTerms.end() - 1, interface.name, &Terms::interface);
}

void demand(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

/// Each rule throws if the stage breaks it, and else may return a remark.
struct Rules {
  std::function<std::unique_ptr<Stage>()> create;
  const Interface& interface;
  DeviceOptions device_options;
  const Terms& terms = terms_of(interface);
  Device device = Device(device_options);
  std::map<Input, Findings> first_runs;

  Device one_thread(const std::atomic<bool>* interrupted) const {
    return Device({device_options.name, 1, interrupted});
  }
  Findings run(const Stage& stage, Input input) const {
    return terms.trial(stage, interface, device, input);
  }
  /// What a new instance gives on its own.
  const Findings& first_run(Input input) {
    if (!first_runs.contains(input)) {
      try {
        first_runs[input] = run(*create(), input);
      } catch (const InputError&) {
        if (input != Input::tiny) throw;
        first_runs[input] = {};  // A stage may refuse that one.
      }
    }
    return first_runs[input];
  }

  std::string has_no(std::string Findings::*fault) {
    for (const auto& [input, name] :
         {std::pair(Input::usual, "the usual input"), std::pair(Input::other, "another size"),
          std::pair(Input::tiny, "a tiny input"), std::pair(Input::flawed, "a flawed input")}) {
      with_context(std::string("on ") + name, [&, input = input] {
        const std::string& found = first_run(input).*fault;
        demand(found.empty(), found);
      });
    }
    return "";
  }
  std::string shapes() { return has_no(&Findings::shape_fault); }
  std::string invalid_values() { return has_no(&Findings::value_fault); }

  std::string repeatability() {
    const std::string& expected = first_run(Input::usual).bytes;
    const auto stage = create();
    run(*stage, Input::other);
    demand(run(*stage, Input::usual).bytes == expected, "a later run gave other bytes");
    const Device serial = one_thread(device_options.interrupted);
    demand(terms.trial(*stage, interface, serial, Input::usual).bytes == expected,
           "one thread gave other bytes than several");
    return "";
  }

  /// None if the run is cancelled.
  std::optional<Findings> run_until(const Stage& stage, const std::atomic<bool>& stop) const {
    try {
      return terms.trial(stage, interface, one_thread(&stop), Input::usual);
    } catch (const Cancelled&) {
      return std::nullopt;
    }
  }

  std::string cancellation() {
    const std::string& expected = first_run(Input::usual).bytes;
    const auto stage = create();
    std::atomic<bool> stop{true};
    demand(!run_until(*stage, stop), "it ran to its end; call device().throw_if_interrupted()");

    stop = false;
    const auto start = std::chrono::steady_clock::now();
    for (int twice = 0; twice < 2; ++twice) {
      if (run(*stage, Input::usual).bytes != expected) return "";  // That is another rule's fault.
    }
    const auto halfway = (std::chrono::steady_clock::now() - start) / 4;
    auto running = std::async(std::launch::async, [&] { return run_until(*stage, stop); });
    running.wait_for(halfway);
    stop = true;
    const std::optional<Findings> finished = running.get();
    demand(!finished || finished->bytes == expected, "interrupted, it returned a partial result");
    demand(run(*stage, Input::usual).bytes == expected,
           "after an interruption it gave other bytes");
    return "";
  }

  std::string two_at_once() {
    const std::array inputs{Input::usual, Input::other};
    for (const Input input : inputs) first_run(input);
    const std::array stages{create(), create()};
    const auto agrees = [&](int instance) {  // Each takes both inputs, so that they overlap.
      return std::ranges::all_of(std::array{inputs[instance], inputs[1 - instance]}, [&](Input in) {
        return run(*stages[instance], in).bytes == first_runs.at(in).bytes;
      });
    };
    std::future<bool> second = std::async(std::launch::async, agrees, 1);
    demand(agrees(0) && second.get(),
           "they gave other bytes than one alone; is some state static?");
    return "";
  }

  std::string accuracy() {
    const double error = first_run(Input::usual).error;
    std::string measured = fmt::format("{}: {:.3g}, limit {}", terms.measure, error, terms.limit);
    demand(error <= terms.limit, measured);
    return measured;
  }
};

}  // namespace

std::string obstacle(const StageType& type, const Json& options) {
  if (terms_of(type.interface).trial == try_dense) {
    if (std::string cause = dense_obstacle(type.interface); !cause.empty()) return cause;
  }
  for (const OptionInfo& option : type.options) {
    if (option.required && !options.contains(option.name)) {
      return fmt::format("it needs --set {}=VALUE", option.name);
    }
  }
  return "";
}

void check(const Registry& registry, const std::string& type, const Json& options,
           const DeviceOptions& device, const std::function<void(const Verdict&)>& report) {
  Rules rules{[&] { return registry.create(type, options); }, registry.type(type).interface,
              device};
  rules.create();  // Bad options are the user's fault, not a broken rule.
  const auto apply = [&](const char* name, std::string (Rules::*rule)()) {
    Verdict verdict{name};
    try {
      verdict.detail = (rules.*rule)();
      verdict.passed = true;
    } catch (const std::exception& error) {
      verdict.detail = error.what();
    }
    rules.device.throw_if_interrupted();
    report(verdict);
  };
  apply("shapes", &Rules::shapes);
  apply("invalid values", &Rules::invalid_values);
  apply("repeatability", &Rules::repeatability);
  apply("cancellation", &Rules::cancellation);
  apply("two at once", &Rules::two_at_once);
  if (rules.terms.measure != nullptr) apply("accuracy", &Rules::accuracy);
}

}  // namespace epiloom::contract
