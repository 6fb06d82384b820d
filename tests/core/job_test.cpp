#include "epiloom/job.hpp"

#include <fstream>
#include <mutex>

#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"

namespace epiloom::test {
namespace {

/// Reads the number in each of four files, adds each to the next, and writes the three sums.
/// Its items are named by phase and index, such as `sum 1`.
class NeighbourSums {
 public:
  static constexpr int kInputs = 4;

  NeighbourSums() {
    for (int i = 0; i < kInputs; ++i) write_file(input(i), std::to_string(10 * (i + 1)));
  }

  fs::path input(int index) const { return folder / "in" / std::to_string(index); }
  fs::path sum_file(int index) const { return output / std::to_string(index); }
  Names sums() const {
    return {read_file(sum_file(0)), read_file(sum_file(1)), read_file(sum_file(2))};
  }

  void plan(Job& job) {
    Planner& reader = job.add_stage({"read", {}, false});
    Planner& adder = job.add_stage({"sum", Key().add(bonus), false});
    Planner& writer = job.add_stage({"write", {}, false});
    std::vector<Number> values(kInputs);
    for (int i = 0; i < kInputs; ++i) values[i] = plan_read(reader, i);
    for (int i = 0; i + 1 < kInputs; ++i) {
      plan_write(writer, i, plan_sum(adder, i, values[i], values[i + 1]));
    }
  }

  /// Returns the items that ran, sorted.
  Names run() {
    ran_.clear();
    Job job(Device({.name = "cpu", .threads = threads, .interrupted = &interrupted}),
            {output, memory_bytes});
    plan(job);
    job.run();
    status = job.status();
    std::ranges::sort(ran_);
    return ran_;
  }

  TempFolder folder;
  fs::path output = folder / "out";
  int bonus = 0;
  bool checkpoint = false;
  int threads = 1;
  std::optional<std::size_t> memory_bytes;
  std::atomic<bool> interrupted{false};
  /// Called halfway through each item.
  std::function<void(const std::string& item)> during = [](const std::string&) {};
  JobStatus status;

 private:
  using Number = Pending<Array<int>>;

  void enter(const std::string& phase, int index) {
    const std::string item = phase + " " + std::to_string(index);
    const std::scoped_lock lock(mutex_);
    ran_.push_back(item);
    during(item);
  }

  Number plan_read(Planner& planner, int i) {
    const Work work{.name = std::to_string(i), .key = planner.inspect(input(i)), .bytes = 4};
    return planner.add(work, [this, i](Task& task) {
      enter("read", i);
      const int value = std::stoi(read_file(input(i)));
      return Array<int>::copy_of(task.stream(), {&value, 1});
    });
  }

  Number plan_sum(Planner& planner, int i, Number a, Number b) {
    const Work work{.name = std::to_string(i), .needs = {a, b}, .checkpoint = checkpoint};
    return planner.add(work, [=, this](Task& task) {
      enter("sum", i);
      const int sum = task.get(a).values()[0] + task.get(b).values()[0] + bonus;
      task.count("total", sum);
      return Array<int>::copy_of(task.stream(), {&sum, 1});
    });
  }

  void plan_write(Planner& planner, int i, Number sum) {
    planner.add_file({.name = std::to_string(i), .needs = {sum}, .bytes = 2}, sum_file(i),
                     [=, this](Task& task, OutputFile& file) {
                       file.write(std::to_string(task.get(sum).values()[0]));
                       enter("write", i);
                     });
  }

  std::mutex mutex_;
  Names ran_;
};

const Names kSums{"30", "50", "70"};
const Names kRedoOfFirstSum{"read 0", "read 1", "sum 0", "write 0"};

TEST_CASE("a second run reuses every item and keeps its metrics", "[engine]") {
  NeighbourSums sums;
  CHECK(sums.run().size() == 10);
  CHECK(sums.sums() == kSums);
  CHECK(sums.status.stages[1].items_reused == 0);
  CHECK(sums.run().empty());
  CHECK(sums.status.stages[1].items == 3);
  CHECK(sums.status.stages[1].items_reused == 3);
  CHECK(sums.status.stages[1].metrics.at("total") == 150);
}

TEST_CASE("a change redoes exactly what depends on it", "[engine]") {
  NeighbourSums sums;
  sums.run();
  SECTION("an input's content") {
    write_file(sums.input(0), "11");
    CHECK(sums.run() == kRedoOfFirstSum);
    CHECK(sums.sums() == Names{"31", "50", "70"});
    CHECK(sums.status.stages[1].metrics.at("total") == 151);
  }
  SECTION("an input edited in place and given its old time") {
    const fs::file_time_type time = fs::last_write_time(sums.input(0));
    while (fs::file_time_type::clock::now() < time + std::chrono::milliseconds(20)) continue;
    std::ofstream(sums.input(0)) << "19";
    fs::last_write_time(sums.input(0), time);
    CHECK(sums.run() == kRedoOfFirstSum);
    CHECK(sums.sums()[0] == "39");
  }
  SECTION("a stage's options") {
    sums.bonus = 1;
    CHECK(sums.run().size() == 10);
    CHECK(sums.sums() == Names{"31", "51", "71"});
  }
  SECTION("nothing but the times of the files") {
    write_file(sums.input(0), "10");
    write_file(sums.sum_file(1), "50");
    CHECK(sums.run().empty());
  }
  SECTION("nothing but the place of the output") {
    fs::rename(sums.output, sums.folder / "moved");
    sums.output = sums.folder / "moved/";
    CHECK(sums.run().empty());
  }
}

TEST_CASE("an output that is missing or damaged is written again", "[engine]") {
  NeighbourSums sums;
  sums.run();
  SECTION("missing") { fs::remove(sums.sum_file(0)); }
  SECTION("empty") { fs::resize_file(sums.sum_file(0), 0); }
  SECTION("of the right length") { write_file(sums.sum_file(0), "99"); }
  CHECK(sums.run() == kRedoOfFirstSum);
  CHECK(sums.sums() == kSums);
}

TEST_CASE("the search for work stops at an intact checkpoint", "[engine]") {
  NeighbourSums sums;
  sums.checkpoint = true;
  sums.run();
  fs::remove(sums.sum_file(0));
  SECTION("intact") { CHECK(sums.run() == Names{"write 0"}); }
  SECTION("cut off") {
    const fs::path results = sums.output / ".epiloom/results";
    for (const std::string& name : files_in(results)) fs::resize_file(results / name, 9);
    CHECK(sums.run() == kRedoOfFirstSum);
  }
  CHECK(sums.sums() == kSums);
}

TEST_CASE("a journal that is cut off anywhere costs only time", "[engine]") {
  NeighbourSums sums;
  sums.run();
  const fs::path path = sums.output / ".epiloom/journal";
  const std::string journal = read_file(path);
  // The part up to here is renamed into place; only what follows is appended.
  const std::size_t appended = journal.find('\n', journal.find("\"version\"")) + 1;
  for (std::size_t size = appended; size < journal.size(); size += 17) {
    CAPTURE(size);
    write_file(path, journal.substr(0, size));
    sums.run();
    CHECK(sums.sums() == kSums);
    CHECK(sums.status.stages[1].metrics.at("total") == 150);
  }
}

TEST_CASE("a run that stops leaves whole files and the next goes on from them", "[engine]") {
  NeighbourSums sums;
  SECTION("by a failure") {
    sums.during = [](const std::string& item) {
      if (item == "write 1") throw InputError("it broke");
    };
    CHECK(REFUSAL(sums.run()) == R"(stage "write", 1: it broke)");
  }
  SECTION("by an interruption") {
    sums.during = [&](const std::string& item) { sums.interrupted = item == "sum 1"; };
    CHECK_THROWS_AS(sums.run(), Cancelled);
  }
  CHECK(files_in(sums.output) == Names{".epiloom/journal", ".epiloom/lock", "0"});
  sums.during = [](const std::string&) {};
  sums.interrupted = false;
  CHECK(sums.run() == Names{"read 1", "read 2", "read 3", "sum 1", "sum 2", "write 1", "write 2"});
  CHECK(sums.sums() == kSums);
}

TEST_CASE("results that pass the memory limit go to disk and are removed after", "[engine]") {
  NeighbourSums sums;
  sums.memory_bytes = 0;
  sums.threads = GENERATE(1, 4);
  bool spilled = false;
  sums.during = [&](const std::string&) {
    spilled |= fs::exists(sums.output / ".epiloom/results");
  };
  CHECK(sums.run().size() == 10);  // None ran twice.
  CHECK(spilled);
  CHECK(sums.sums() == kSums);
  CHECK(files_in(sums.output / ".epiloom/results").empty());
}

TEST_CASE("a job overwrites neither its inputs nor the files of others", "[engine]") {
  NeighbourSums sums;
  std::string cause = "it is an input of this run";
  SECTION("an input") { sums.output = sums.folder / "in"; }
  SECTION("an input behind a link") { fs::create_directory_symlink("in", sums.output); }
  SECTION("a file that no run wrote") {
    write_file(sums.sum_file(2), "mine");
    cause = "no run on this output folder wrote it";
  }
  SECTION("a file put where a failed run meant to write") {
    sums.during = [](const std::string&) { throw InputError("it broke"); };
    CHECK_THAT(REFUSAL(sums.run()), Has("it broke"));
    sums.during = [](const std::string&) {};
    write_file(sums.sum_file(2), "mine");
    cause = "no run on this output folder wrote it";
  }
  const Snapshot before = snapshot(sums.folder.path());
  CHECK_THAT(REFUSAL(sums.run()), Has("cannot write " + sums.output.string()) && Has(cause));
  CHECK(differences(before, snapshot(sums.folder.path())) == Names{});
}

TEST_CASE("two items cannot write one file", "[engine]") {
  NeighbourSums sums;
  Job job(cpu_device(), {sums.output});
  sums.plan(job);
  job.reserve_file(sums.output / "x/../1");
  CHECK_THAT(REFUSAL(job.run()), Has("two stages write it"));
}

TEST_CASE("preparing forecasts the work and writes nothing", "[engine]") {
  NeighbourSums sums;
  Job job(cpu_device(), {sums.output});
  sums.plan(job);
  const Forecast forecast = job.prepare();
  CHECK(forecast.memory_bytes == 4 * 4);
  CHECK(forecast.disk_bytes == 3 * 2);
  CHECK_FALSE(fs::exists(sums.output));
}

TEST_CASE("an item runs only if an output depends on it and gets only its needs", "[engine]") {
  Job job(cpu_device());
  Planner& planner = job.add_stage({"stage"});
  const auto unused = planner.add({.name = "unused"},
                                  [](Task&) -> Array<int> { throw std::runtime_error("it ran"); });
  planner.add_measurement({.name = "greedy"}, [unused](Task& task) { task.get(unused); });
  CHECK_THAT(FAILURE(job.run()), Has("greedy: it asked for a result not in `needs`"));
}

BACKEND_TEST_CASE("results pass between stages of either back end and the disk", "[engine]") {
  const TempFolder folder;
  Job job(device, {folder.path(), GENERATE(std::size_t{0}, std::size_t{1} << 30U)});
  Planner& on_host = job.add_stage({"on_host", {}, false});
  Planner& on_device = job.add_stage({"on_device"});
  std::vector<Pending<Array<std::uint64_t>>> results;
  for (std::uint64_t i = 0; i < 20; ++i) {
    const std::string name = std::to_string(i);
    const auto made = on_host.add({.name = name}, [i](Task& task) {
      return Array<std::uint64_t>::copy_of(task.stream(), std::vector<std::uint64_t>(1000, i));
    });
    results.push_back(on_device.add({.name = name, .needs = {made}}, [made](Task& task) {
      const Stream& stream = task.stream();
      const Array<std::uint64_t> given = task.get(made);
      if (given.buffer().memory != stream.memory()) throw std::runtime_error("in the wrong memory");
      auto sums = Array<std::uint64_t>::copy_of(stream, given.on_host(stream).values());
      stream.exclusive_scan({sums.writable().data, 1000});
      return sums;
    }));
  }
  const auto sums = job.run_for(results);
  for (std::size_t i = 0; i < sums.size(); ++i) CHECK(sums[i].values().back() == 999 * i);
  CHECK(job.status().stages[0].backend == Backend::cpu);
  CHECK(job.status().stages[1].backend == device.backend());
}

TEST_CASE("what all frames share runs before they have all been read", "[engine]") {
  Job job(Device({.name = "cpu", .threads = 1}));
  Planner& planner = job.add_stage({.id = "frames"});
  std::string order;
  const auto add = [&](char name) {
    return planner.add({.name = {name}}, [&order, name](Task&) {
      order += name;
      return Array<int>();
    });
  };
  const std::array frames{add('a'), add('b'), add('c')};
  const ItemId shared = add('s');
  for (const ItemId frame : frames) {
    planner.add_measurement({.name = std::to_string(frame.index), .needs = {frame, shared}},
                            [&](Task&) { order += '.'; });
  }
  job.run();
  CHECK(order == "as.b.c.");
}

}  // namespace
}  // namespace epiloom::test
