#include "support/stereo_files.hpp"

#include "io/disparity_files.hpp"
#include "io/photo_file.hpp"
#include "io/stereo_images.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/images.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

/// `NAME=LEFT+RIGHT` for each pair among empty files of these names, then those left over.
Names pairs_among(const Names& files) {
  const TempFolder folder;
  for (const std::string& file : files) write_file(folder / file, "");
  const io::StereoFolder found = io::find_pairs(folder.path(), "left", "right");
  Names described;
  for (const auto& [name, left, right] : found.pairs) {
    described.push_back(name + '=' + left.filename().string() + '+' + right.filename().string());
  }
  for (const fs::path& path : found.unmatched) described.push_back(path.filename());
  return described;
}

TEST_CASE("pairs are found in any case, among stray files", "[stereo][io]") {
  CHECK(pairs_among({"Left.PNG", "right.jpeg", "left.txt", "._left.png", "truth.png"}) ==
        Names{"=Left.PNG+right.jpeg"});
  CHECK(pairs_among({"left/b 1.5.png", "left/a.TIF", "left/only.png", "left/Thumbs.db",
                     "left/old.png/x", "RIGHT/a.png", "RIGHT/b 1.5.png", "RIGHT/.a.png"}) ==
        Names{"a=a.TIF+a.png", "b 1.5=b 1.5.png+b 1.5.png", "only.png"});
  CHECK(pairs_among(
            {"left/left_01.png", "left/02-Left.png", "right/right_01.png", "right/02-Right.png"}) ==
        Names{"01=left_01.png+right_01.png", "02=02-Left.png+02-Right.png"});
}

TEST_CASE("a folder without clear pairs is refused", "[stereo][io]") {
  CHECK_THAT(REFUSAL(pairs_among({"left.png"})), Has("no folder right/"));
  CHECK_THAT(REFUSAL(pairs_among({"left.pgm", "right.pgm"})), Has("left.pgm is not"));
  CHECK_THAT(REFUSAL(pairs_among({"left.png", "left.jpg", "right.png"})), Has("left.jpg and"));
  CHECK_THAT(REFUSAL(pairs_among({"left/a.png", "left/a.jpg", "right/a.png"})), Has("a.jpg and"));
  CHECK_THAT(REFUSAL(pairs_among({"left.png", "right/a.png"})), Has("two images or two folders"));
  CHECK_THAT(REFUSAL(pairs_among({"left/a.png", "right/b.png"})), Has("need the same name"));
  CHECK_THAT(REFUSAL(pairs_among({"left/a.png", "right/a.txt"})), Has("right: it has no JPEG"));
  CHECK_THAT(REFUSAL(io::find_pairs("absent", "left", "right")), Has("absent: No such file"));
}

StereoPair decode_contents(const std::string& left, const std::string& right, bool grey) {
  const TempFolder folder;
  write_file(folder / "l", left);
  write_file(folder / "r", right);
  return io::decode_pair(Stream(), {"", folder / "l", folder / "r"}, grey);
}

TEST_CASE("every layout of a file gives the same pair", "[stereo][io]") {
  const Photo photo = make_photo({13, 7}, [](int x, int y) {
    return Color{std::uint8_t(x), std::uint8_t(19 * x + y), std::uint8_t(30 * y), 0};
  });
  for (const int channels : {1, 2, 3, 4}) {
    for (const int bits : {8, 16}) {
      CAPTURE(channels, bits);
      const Layout layout{channels, bits};
      const bool grey = channels < 3;
      CHECK(io::check_photo(Stream(), png_file(photo, layout)).is_grey == grey);
      CHECK(io::check_photo(Stream(), tiff_file(photo, layout)).is_grey == grey);
      const auto [left, right] =
          decode_contents(png_file(photo, layout), tiff_file(photo, layout), grey);
      for (const StereoImage& image : {left, right}) {
        REQUIRE(image.channels() == (grey ? 1 : 4));
        CHECK(image.view().pixel(12, 6)[grey ? 0 : 1] == 19 * 12 + 6);
        if (!grey) CHECK(image.view().pixel(12, 6)[2] == 180);
      }
    }
  }
}

TEST_CASE("twelve bits in a 16-bit file keep their contrast, alike in both images",
          "[stereo][io]") {
  const auto file = [](const std::vector<std::uint16_t>& samples) {
    return io::encode_png(Array<std::uint16_t>::copy_of(Stream(), samples).buffer());
  };
  const auto [left, right] = decode_contents(file({16, 4095}), file({16, 800}), true);
  CHECK(left.view().grey(0, 0) == 1);
  CHECK(left.view().grey(1, 0) == 255);
  CHECK(right.view().grey(1, 0) == 50);
}

TEST_CASE("a PFM file gives its map back", "[stereo][io]") {
  const TempFolder folder;
  check_property(
      [&] {
        const Image<float> map(Stream(), {any_int(1, 9), any_int(1, 9)});
        std::generate_n(map.writable().data, map.values().size(), [] {
          return any_int(0, 4) == 0 ? kNoDisparity : float(any_real(-3000, 3000));
        });
        OutputFile file(folder / "map.pfm");
        io::write_pfm(map, file);
        file.commit();
        RC_ASSERT(std::ranges::equal(read_pfm(folder / "map.pfm").values(), map.values()));
      },
      20);
}

TEST_CASE("a KITTI PNG drops and counts what it cannot hold", "[stereo][io]") {
  const std::vector<float> values{0, 21.1875, 255.99F, kNoDisparity, -0.5, 256, 300};
  const io::KittiMap kitti = io::to_kitti(Stream(), Array<float>::copy_of(Stream(), values));
  const io::DeepPhoto read = io::decode_deep_photo(Stream(), io::encode_png(kitti.values.buffer()));
  CHECK(std::ranges::equal(read.samples.values(), std::array{1, 5424, 65533, 0, 0, 0, 0}));
  CHECK(kitti.pixels_lost == 3);
}

TEST_CASE("KITTI's own disparity file has the same scale", "[stereo][io][samples]") {
  const auto path = find_sample("kitti/disp_000046_10.png");
  if (!path) return;
  const Image<std::uint16_t> samples = io::decode_deep_photo(Stream(), read_file(*path)).samples;
  CHECK(samples.view()(320, 240) == 5424);  // 21.1875 pixels.
  CHECK(1242 * 375 - std::ranges::count(samples.values(), 0) == 55068);
}

TEST_CASE("the preview runs from blue to red, and an outlier does not flatten it", "[stereo][io]") {
  std::vector<float> values(2000);
  std::iota(values.begin(), values.end(), -1000.F);
  values[0] = 1e6;
  values[1000] = kNoDisparity;
  const Photo preview = io::to_preview(Stream(), Array<float>::copy_of(Stream(), values));
  CHECK(preview.values()[1].blue > 2 * preview.values()[1].red);
  CHECK(preview.values()[1999].red > 2 * preview.values()[1999].blue);
  CHECK(preview.values()[1000].rgb().isZero());
}

}  // namespace
}  // namespace epiloom::test
