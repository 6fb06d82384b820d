#include "io/photo_file.hpp"

#include "support/checks.hpp"
#include "support/images.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

Photo gradient(bool grey = false, Shape shape = {37, 21}) {
  return make_photo(shape, [grey](int x, int y) {
    const auto green = float(4 * x + 5 * y);
    return Color::from(grey ? Vec3f(green, green, green) : Vec3f(255 - 2 * x, green, 3 * y));
  });
}

Photo decode(const std::string& content) { return io::decode_photo(Stream(), content); }

TEST_CASE("a photo is written in the format of its name and read back", "[photos]") {
  struct Case {
    const char* name;
    const char* opening;
    int tolerance;
  };
  // JPEG halves the resolution of colour, which moves by up to 5 levels a pixel here.
  for (const Case& each : {Case{"a.png", "\x89PNG", 0}, Case{"a.TIF", "II", 0},
                           Case{"a.JPEG", "\xFF\xD8", 6}, Case{"a.bmp", "\x89PNG", 0}}) {
    INFO(each.name);
    const std::string content = io::encode_photo(gradient(), each.name);
    CHECK(content.starts_with(each.opening));
    CHECK(max_difference(decode(content), gradient()) <= each.tolerance);
    CHECK(io::check_photo(Stream(), content).shape == Shape{37, 21});
  }
}

TEST_CASE("grey and 16-bit pixels and those with alpha read as 8-bit colour", "[photos]") {
  const Layout layout{GENERATE(1, 2, 3, 4), GENERATE(8, 16)};
  CAPTURE(layout.channels, layout.bits);
  const Photo photo = gradient(layout.channels < 3);
  CHECK(max_difference(decode(png_file(photo, layout)), photo) == 0);
  CHECK(max_difference(decode(tiff_file(photo, layout)), photo) == 0);
}

TEST_CASE("an orientation tag is noticed and turns no pixel", "[photos]") {
  const int orientation = GENERATE(range(1, 9));
  CAPTURE(orientation);
  const std::string jpeg = io::encode_photo(gradient(), "a.jpg");
  const std::string tagged = with_exif_orientation(jpeg, orientation);
  CHECK(max_difference(decode(tagged), decode(jpeg)) == 0);
  CHECK(io::check_photo(Stream(), tagged).has_turning_tag == (orientation != 1));
  const std::string tiff = tiff_file(gradient(), {}, orientation);
  CHECK(max_difference(decode(tiff), gradient()) == 0);
  CHECK(io::check_photo(Stream(), tiff).has_turning_tag == (orientation != 1));
}

TEST_CASE("a photo that is cut off anywhere is refused or has all its pixels", "[photos]") {
  const std::string name = GENERATE("a.jpg", "a.png", "a.tif");
  const std::string whole = io::encode_photo(gradient(), name);
  const Photo expected = decode(whole);
  std::vector<std::size_t> misread;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const std::string part = whole.substr(0, size);
    if (!REFUSAL(io::check_photo(Stream(), part)).empty()) continue;
    if (max_difference(decode(part), expected) > 0) misread.push_back(size);
  }
  INFO(name);
  CHECK(misread == std::vector<std::size_t>{});
  CHECK(REFUSAL(decode("")) == "the file is empty");
  CHECK(REFUSAL(decode("GIF89a")) == "it is not a JPEG, PNG or TIFF file");
}

TEST_CASE("a header may promise only the pixels that its file can hold", "[photos]") {
  const Photo blank(Stream(), {4000, 4000});
  std::ranges::fill(blank.buffer().bytes(), std::byte{0});
  for (const char* name : {"a.jpg", "a.png"}) {
    const std::string whole = io::encode_photo(blank, name);
    CHECK(io::check_photo(Stream(), whole).shape == blank.shape());
    CHECK_THAT(REFUSAL(decode(whole.substr(0, 1000))), Has("its header promises 4000x4000 pixels"));
  }
  std::string tiff = io::encode_photo(gradient(false, {9, 5}), "a.tif");
  const std::string_view width_entry("\0\1\3\0\1\0\0\0\x09\0", 10);
  tiff[tiff.rfind(width_entry) + 9] = '\x10';
  CHECK_THAT(REFUSAL(decode(tiff)), Has("its header promises 4105x5 pixels"));
}

TEST_CASE("a damaged photo that passes the check can be decoded", "[photos][property]") {
  const Photo small = gradient(false, {9, 5});
  const std::array files{with_exif_orientation(io::encode_photo(small, "a.jpg"), 6),
                         io::encode_photo(small, "a.png"), io::encode_photo(small, "a.tif"),
                         tiff_file(small, {4, 16})};
  check_property(
      [&] {
        const std::string damaged = any_damage(files.at(any_int(0, 3)));
        io::PhotoInfo checked;
        if (!REFUSAL(checked = io::check_photo(Stream(), damaged)).empty()) return;
        RC_ASSERT(decode(damaged).shape() == checked.shape);
      },
      1000);
}

}  // namespace
}  // namespace epiloom::test
