// A plugin as an outsider would write it, with a port type of its own.

#include <thread>

#include "epiloom/plugin.hpp"

namespace {

using namespace epiloom;

struct Numbers {
  static constexpr std::string_view kPortType = "numbers";

  std::vector<Pending<Array<int>>> items;
};

class Multiples final : public Stage {
 public:
  struct Options {
    int count = 3;
    int factor = 10;

    static auto fields() {
      return std::tuple{Field{"count", &Options::count, 1, 100, "How many.", Affects::plan_only},
                        Field{"factor", &Options::factor, 1, 100, "Item i is i times this."}};
    }
  };

  explicit Multiples(const Options& options) : options_(options) {}
  static Interface interface() { return {.outputs = {Port::of<Numbers>("numbers")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    Numbers numbers;
    for (int i = 0; i < options_.count; ++i) {
      numbers.items.push_back(
          planner.add({.name = std::to_string(i)}, [value = i * options_.factor](Task& task) {
            return Array<int>::copy_of(task.stream(), {&value, 1});
          }));
    }
    return {{"numbers", numbers}};
  }

 private:
  Options options_;
};

class WriteNumbers final : public Stage {
 public:
  struct Options {
    fs::path path;
    std::optional<int> stall_at;
    std::optional<int> fail_at;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path, "Gets a file for each number.", Affects::plan_only},
          Field{"stall_at", &Options::stall_at, 0, 100,
                "Halfway through this file, create PATH.stalled and wait to be interrupted.",
                Affects::plan_only},
          Field{"fail_at", &Options::fail_at, 0, 100,
                "Halfway through this file, throw; from 50 on, an int in the file 50 lower.",
                Affects::plan_only}};
    }
  };

  explicit WriteNumbers(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.inputs = {Port::of<Numbers>("numbers")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& items = port<Numbers>(inputs, "numbers").items;
    for (int i = 0; i < std::ssize(items); ++i) {
      const std::string name = std::to_string(i);
      planner.add_file({.name = name, .needs = {items[i]}}, options_.path / name,
                       [this, i, item = items[i]](Task& task, OutputFile& file) {
                         file.write(std::to_string(task.get(item).values()[0]));
                         if (i == options_.stall_at) stall(task.stream().device());
                         if (i == options_.fail_at) throw std::runtime_error("it broke");
                         if (i + 50 == options_.fail_at) throw 1;
                         file.write("\n");
                       });
    }
    return {};
  }

 private:
  [[noreturn]] void stall(const Device& device) const {
    write_file(options_.path.string() + ".stalled", "");
    while (true) {
      device.throw_if_interrupted();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  Options options_;
};

}  // namespace

EPILOOM_PLUGIN(registrar) {
  registrar.add<Multiples>("multiples", RunsOn::cpu, "Makes the multiples of a number.");
  registrar.add<WriteNumbers>("write_numbers", RunsOn::cpu, "Writes each number to a file.");
}
