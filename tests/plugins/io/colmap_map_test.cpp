#include "io/colmap_map.hpp"

#include "support/checks.hpp"
#include "support/folder.hpp"

namespace epiloom::test {
namespace {

TEST_CASE("a map holds one whole plane after another", "[colmap]") {
  const TempFolder folder;
  const std::array<float, 12> values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  write_file(folder / "map",
             "3&2&2&" + std::string(reinterpret_cast<const char*>(values.data()), sizeof values));
  const Image<float> map = io::read_map(Stream(), folder / "map");
  REQUIRE(map.shape() == Shape{3, 2, 2});
  CHECK(map.view()(2, 0, 0) == 2);
  CHECK(map.view()(1, 1, 1) == 10);
  CHECK(io::map_header(map.shape()) == "3&2&2&");
}

TEST_CASE("a map whose header or length is wrong is refused", "[colmap]") {
  const TempFolder folder;
  const auto refusal = [&](const std::string& content) {
    write_file(folder / "map", content);
    return REFUSAL(io::read_map_shape(folder / "map"));
  };
  const std::string whole = "2&1&1&12345678";
  CHECK(refusal(whole).empty());
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_THAT(refusal(whole.substr(0, size)), Has((folder / "map: ").string()));
  }
  CHECK_THAT(refusal(whole + "9"), Has("promises 8 bytes of pixels, and it holds 9"));
  for (const char* header : {"-2&1&1&", "2&0&1&", "2 1 1 ", "2&1&99999999999&", "&&&"}) {
    CHECK_THAT(refusal(header + std::string(8, 'x')), Has("does not open with WIDTH&"));
  }
  CHECK_THAT(refusal("70000&1&1&"), Has("outside the limits"));
}

}  // namespace
}  // namespace epiloom::test
