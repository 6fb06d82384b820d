#include "parsers.hpp"

#include "support/checks.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

TEST_CASE("each parser takes its seeds, and reads or refuses damaged ones", "[fuzz]") {
  for (const auto& [name, make] : fuzz::parsers()) {
    INFO(name);
    const fuzz::Parser parser = make();
    for (const std::string& seed : parser.seeds) {
      CHECK(FAILURE(parser.parse(seed)) == "");
      check_property([&] { REFUSAL(parser.parse(any_damage(seed))); }, 50);  // Others fail it.
    }
  }
}

}  // namespace
}  // namespace epiloom::test
