#include "epiloom/options.hpp"

#include "support/checks.hpp"

namespace epiloom::test {
namespace {

struct SampleOptions {
  enum class Mode : std::uint8_t { fast, exact };

  std::filesystem::path path;
  int radius = 5;
  int count = 0;
  double sigma = 0.2;
  bool filter = true;
  std::optional<int> limit;
  Mode mode = Mode::exact;

  static auto fields() {
    using O = SampleOptions;
    return std::tuple{Field{"path", &O::path, "Where it is."},
                      Field{"radius", &O::radius, 1, 20, "Help."},
                      Field{"count", &O::count, "Without a range."},
                      Field{"sigma", &O::sigma, 0, 1, "Help."},
                      Field{"filter", &O::filter, "Help."},
                      Field{"limit", &O::limit, 16, 100, "Help.", Affects::plan_only},
                      Field{"mode", &O::mode, {"fast", "exact"}, "Help."}};
  }
};

Json with_path(const std::string& members) {
  return Json::parse(R"({"path": "here", )" + members + "}");
}

TEST_CASE("options that are not given take their defaults", "[options]") {
  const auto options = parse_options<SampleOptions>({{"path", "here"}});
  CHECK(options.path == "here");
  CHECK(options.radius == 5);
  CHECK(options.sigma == 0.2);
  CHECK(options.filter);
  CHECK_FALSE(options.limit.has_value());
  CHECK(options.mode == SampleOptions::Mode::exact);
}

TEST_CASE("options of each type reach their members and both ends of a range pass", "[options]") {
  const auto options = parse_options<SampleOptions>(
      with_path(R"("radius": 20, "sigma": 0, "filter": false, "limit": 16, "mode": "fast")"));
  CHECK(options.radius == 20);
  CHECK(options.sigma == 0);
  CHECK_FALSE(options.filter);
  CHECK(options.limit.value_or(0) == 16);
  CHECK(options.mode == SampleOptions::Mode::fast);
}

TEST_CASE("each value of an option has one spelling", "[options]") {
  const auto resolved = [](const std::string& members) {
    return resolve_options(option_table<SampleOptions>(), with_path(members)).dump();
  };
  CHECK(resolved(R"("filter": 0, "sigma": 1, "radius": 2.0, "limit": null)") ==
        resolved(R"("radius": 2, "sigma": 1.0, "filter": false)"));
}

TEST_CASE("a wrong option is refused with what would work", "[options]") {
  const auto refusal = [](const std::string& members) {
    return REFUSAL(parse_options<SampleOptions>(with_path(members)));
  };
  CHECK(refusal(R"("raduis": 3)") == R"(unknown option "raduis"; did you mean "radius"?)");
  CHECK_THAT(refusal(R"("xyz": 3)"), Has("choose from path, radius, count, sigma"));
  CHECK(refusal(R"("radius": 21)") ==
        R"(option "radius" is 21; it must be an integer from 1 to 20)");
  for (const char* value : {"0", "2.5", "\"3\"", "true", "null", "[3]"}) {
    CHECK_THAT(refusal(R"("radius": )" + std::string(value)), Has("an integer from 1 to 20"));
  }
  CHECK_THAT(refusal(R"("filter": 2)"), Has("true or false"));
  CHECK_THAT(refusal(R"("mode": "slow")"), Has("one of fast, exact"));
  CHECK_THAT(REFUSAL(parse_options<SampleOptions>(Json::object())),
             Has(R"(option "path" is required: Where it is.)"));
  CHECK_THAT(REFUSAL(parse_options<SampleOptions>({{"path", ""}})), Has("must be a path"));
}

TEST_CASE("an integer option without a range is held to its type's", "[options]") {
  CHECK(parse_options<SampleOptions>(with_path(R"("count": -2147483648)")).count == INT_MIN);
  for (const char* value : {"2147483648", "1e300"}) {
    CHECK_THAT(
        REFUSAL(parse_options<SampleOptions>(with_path(R"("count": )" + std::string(value)))),
        Has("to 2147483647"));
  }
}

}  // namespace
}  // namespace epiloom::test
