// Runs the tests, and closes with a line that counts the skipped ones apart.

#define CATCH_CONFIG_RUNNER
#include <iostream>
#include <set>

#include "support/catch.hpp"
#include "support/skip.hpp"

namespace {

std::set<std::string> skipped;
Catch::Counts test_cases;

#if CATCH_VERSION_MAJOR < 3
using Listener = Catch::TestEventListenerBase;
#else
using Listener = Catch::EventListenerBase;
#endif

struct Tally : Listener {
  using Listener::Listener;
  void testRunEnded(const Catch::TestRunStats& stats) override {
    test_cases = stats.totals.testCases;
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(Tally)

void epiloom::test::skip(const std::string& reason) {
  const std::string name = Catch::getResultCapture().getCurrentTestName();
  if (skipped.insert(name).second) std::cout << "skipped: " << name << " (" << reason << ")\n";
}

int main(int argc, char** argv) {
  const int status = Catch::Session().run(argc, argv);
  if (test_cases.total() > 0) {
    std::cout << test_cases.passed - skipped.size() << " passed, " << test_cases.failed
              << " failed, " << skipped.size() << " skipped\n";
  }
  return status;
}
