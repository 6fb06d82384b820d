#include <fmt/format.h>

#include <regex>

#include "epiloom/stereo_collections.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/property.hpp"
#include "support/stages.hpp"
#include "support/stereo_files.hpp"

namespace epiloom::test {
namespace {

struct Calibrated {
  StereoRig rig;
  Shape shape;
  RectificationMaps maps;  ///< Empty for images that are rectified already.
  std::vector<std::string> warnings;
};

Calibrated calibrate(const Names& texts, Shape shape, Json options = Json::object(),
                     bool colour = false) {
  const TempFolder folder;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const fs::path path = folder / fmt::format("file{}", i);
    write_file(path, texts[i]);
    options[i == 0 ? "path" : "second_path"] = path;
  }
  StageRunner runner(cpu_device());
  const StereoPairs pairs{{{.shape = shape, .from_colour_camera = colour}}};
  const auto result = port<Rectification>(
      runner.add("read_calibration", options, {{"pairs", pairs}}), "rectification");
  const RectificationMaps maps = runner.job().run_for(std::vector{result.maps}).front();
  return {result.rig, result.shape, maps, runner.job().status().warnings};
}

Names files_of(const RawRig& rig, bool xml = false, int coefficients = 5) {
  const auto [intrinsics, extrinsics] = rig.files(xml, coefficients);
  return {intrinsics, extrinsics};
}

std::string edited(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

const Shape kSmall{240, 160};
const std::string kMiddlebury =
    "cam0=[500 0 110; 0 500 80; 0 0 1]\ncam1=[500 0 130; 0 500 80; 0 0 1]\ndoffs=20\n"
    "baseline=160\nwidth=240\nheight=160\nndisp=70\n";
const std::string kKitti =
    "P0: 700 0 120 0 0 700 80 0 0 0 1 0\nP1: 700 0 120 -350 0 700 80 0 0 0 1 0\n"
    "P2: 700 0 120 70 0 700 80 0.2 0 0 1 0\nP3: 700 0 120 -350 0 700 80 2.2 0 0 1 0\n";

/// How far the point that the rectified pair triangulates is from where the raw cameras saw it, as
/// a share of its distance.
template <class RayOf>
double triangulation_error(const RawRig& raw, const Calibrated& calibrated, int x, int y,
                           int disparity, const RayOf& ray_of) {
  const Vec2d centre(0.5, 0.5);
  const double distance =
      calibrated.rig.left.ray_through_centre(x, y).norm() * calibrated.rig.depth(disparity);
  const Vec3d left = ray_of(0, calibrated.maps.left.view()(x, y).cast<double>() + centre);
  const Vec3d right =
      ray_of(1, calibrated.maps.right.view()(x - disparity, y).cast<double>() + centre);
  return angle_between_rad(raw.right_from_left * (left.normalized() * distance), right);
}

TEST_CASE("rectified rows and depths agree with the raw cameras", "[stereo][calibration]") {
  check_property(
      [] {
        RawRig raw;
        raw.right_from_left = {
            Rotation(
                Eigen::AngleAxisd(any_real(0, 0.1), (any_vector(1) + Vec3d(0, 2, 0)).normalized())),
            Vec3d(-any_real(0.1, 2), 0, 0) + any_vector(0.01)};
        for (Lens<double>& lens : raw.lenses) lens.parameters[4] = any_real(-0.2, 0.2);
        const Calibrated calibrated = calibrate(files_of(raw, any_int(0, 1) == 1), raw.shape);
        const int x = any_int(60, 239);
        const int y = any_int(0, 159);
        const double error = triangulation_error(
            raw, calibrated, x, y, any_int(1, 60), [&](int side, const Vec2d& pixel) {
              return unproject(raw.lenses[side], pixel).value();
            });
        RC_ASSERT(error < 1e-5);  // The maps are floats. Half a pixel would be 2e-3.
      },
      25);
}

TEST_CASE("four coefficients need the lens to be named", "[stereo][calibration]") {
  RawRig raw;
  for (Lens<double>& lens : raw.lenses) std::fill_n(&lens.parameters[4], 4, 0);
  const Names files = files_of(raw, false, 4);
  CHECK_THAT(REFUSAL(calibrate(files, kSmall)), Has("set the option lens"));
  for (const bool fisheye : {false, true}) {
    const Calibrated calibrated =
        calibrate(files, kSmall, {{"lens", fisheye ? "fisheye" : "pinhole"}});
    const auto ray_of = [&](int side, const Vec2d& pixel) {
      Vec3d ray = raw.lenses[side].pinhole().ray(pixel);
      const double radius = ray.head<2>().norm();  // A fisheye's is the angle.
      if (fisheye) ray.z() = radius / std::tan(radius);
      return ray;
    };
    CHECK(triangulation_error(raw, calibrated, 220, 20, 30, ray_of) < 1e-5);
  }
}

TEST_CASE("a calibration as people save it reads as the clean one", "[stereo][calibration]") {
  const Names yaml = files_of({});
  const Names xml = files_of({}, true);
  for (const Names& clean : {Names{kMiddlebury}, {kKitti}, yaml, xml}) {
    const Key expected = calibrate(clean, kSmall).rig.key();
    for (const auto& [pattern, replacement] : {std::pair("\n", "\r\n"),
                                               {"\n", "\r"},
                                               {"\n", "  \n\n"},
                                               {" ", "\t"},
                                               {"\n$", ""},
                                               {"^", "\n"},
                                               {"^", "\xEF\xBB\xBF"},
                                               {"%YAML:1.0\n", ""},
                                               {"%YAML:1.0", "%YAML 1.2"},
                                               {"M([12])", "cameraMatrix$1"},
                                               {"D1", "dist_coeffs_left"}}) {
      CAPTURE(clean[0], pattern, replacement);
      Names texts = clean;
      for (std::string& text : texts) text = edited(text, pattern, replacement);
      CHECK(calibrate(texts, kSmall).rig.key() == expected);
    }
  }
  const std::string one_file = yaml[0] + edited(yaml[1], "%YAML:1.0\n---\n", "");
  CHECK(calibrate({one_file}, kSmall).rig.key() == calibrate(xml, kSmall).rig.key());
}

TEST_CASE("Middlebury's and KITTI's files give metres", "[stereo][calibration]") {
  const Calibrated middlebury = calibrate({kMiddlebury}, kSmall);
  CHECK(middlebury.maps.left.empty());
  CHECK(middlebury.rig.left.cx_px == 110.5);
  CHECK(middlebury.rig.depth(20) == Approx(500 * 0.16 / 40));
  CHECK(middlebury.rig.depth(-20) == kNoDisparity);
  CHECK(middlebury.rig.depth(kNoDisparity) == kNoDisparity);
  CHECK(calibrate({kKitti}, kSmall).rig.baseline == Approx(0.5));
  CHECK(calibrate({kKitti}, kSmall, Json::object(), true).rig.baseline == Approx(0.6));
  CHECK(calibrate({kKitti}, kSmall, {{"kitti_cameras", "colour"}}).rig.baseline == Approx(0.6));
}

TEST_CASE("a faulty calibration is refused with its file and the cause", "[stereo][calibration]") {
  const auto check = [](const Names& texts, const char* cause, Shape shape = kSmall) {
    CHECK_THAT(REFUSAL(calibrate(texts, shape)), Has("file0") && Has(cause));
  };
  const Names yaml = files_of({});
  const auto with_baseline = [](const Vec3d& translation) {
    RawRig raw;
    raw.right_from_left.translation = translation;
    return files_of(raw);
  };
  check({""}, "not an OpenCV, KITTI or Middlebury calibration");
  check({std::string("c\0a\0m\0", 6)}, "save it as UTF-8");
  check({kMiddlebury + std::string(5 << 20, ' ')}, "at most 4 MiB");
  check({kMiddlebury}, "for images of 240x160, but these are 120x80", {120, 80});
  check({edited(kMiddlebury, "=160\nw", "=160,5\nw")},
        "baseline: expected a number, found \"160,5");
  check({edited(kMiddlebury, "=160\nw", "=0\nw")}, "baseline is 0");
  check({kMiddlebury + "doffs=3\n"}, "doffs is given twice");
  check({edited(kKitti, "-350 0", "-350")}, "P1 has 11 numbers, not 12");
  check({kKitti, kMiddlebury}, "two calibrations");
  check({yaml[0]}, "R is missing");
  check({yaml[0] + "image_width: 640\nimage_height: 480\n", yaml[1]}, "for images of 640x480");
  check({yaml[0], edited(yaml[0], "250", "251")}, "M1 is given twice");
  check({edited(yaml[0], "250,", "250 x"), yaml[1]}, "line 7 of file0: Missing , between");
  check({yaml[0], edited(yaml[1], "0\\.99", "0.5")}, "R is not a rotation");
  check(with_baseline({0.1, 0, 0}), "the first must be the left one");
  check(with_baseline({0, -0.1, 0}), "one above the other");

  CHECK(calibrate(yaml, kSmall).warnings.empty());
  CHECK_THAT(calibrate(yaml, {480, 320}).warnings.at(0), Has("were they resized?"));
}

TEST_CASE("a damaged calibration is refused, or gives a usable rig", "[stereo][calibration]") {
  const std::vector<Names> clean{{kMiddlebury}, {kKitti}, files_of({}), files_of({}, true)};
  check_property(
      [&] {
        Names texts = clean[any_int(0, 3)];
        std::string& text = texts[any_int(0, int(texts.size()) - 1)];
        text = any_damage(text);
        StereoRig rig;
        const std::string refusal = REFUSAL(rig = calibrate(texts, kSmall).rig);
        RC_ASSERT(!refusal.empty() || (rig.baseline > 0 && rig.left.fx_px > 0));
      },
      300);
}

TEST_CASE("published calibrations give their published values", "[stereo][calibration][samples]") {
  const auto folder = find_sample("middlebury");
  if (!folder) return;
  const auto sample = [&](const char* name) { return Names{read_file(*folder / ".." / name)}; };
  const Shape kitti{1242, 375};
  for (const char* name : {"kitti/calib_000001.txt", "kitti/calib_cam_to_cam.txt"}) {
    const Calibrated grey = calibrate(sample(name), kitti);
    CHECK(grey.maps.left.empty());
    CHECK(grey.rig.left.fx_px == 721.5377);
    CHECK(grey.rig.baseline == Approx(0.537151));
    CHECK(calibrate(sample(name), kitti, Json::object(), true).rig.baseline == Approx(0.532725));
  }
  const Calibrated raw = calibrate(sample("kitti/calib_cam_to_cam.txt"), {1392, 512});
  REQUIRE(raw.maps.left.shape() == kitti);
  // Row 3 of R_rect_00 through K_00: where the raw camera shows the rectified one's axis.
  CHECK((raw.maps.left.view()(610, 173) - Vec2f(697.9, 237.7)).norm() < 0.1);

  CHECK(calibrate(sample("middlebury/Motorcycle_calib.txt"), {741, 497}).rig.depth(30) ==
        Approx(3.072561));
  CHECK(calibrate(sample("middlebury/ArtL_calib.txt"), {347, 277}).rig.depth(50) ==
        Approx(935 * 0.16 / 100));

  const Names intrinsics = sample("opencv/intrinsics.yml");
  CHECK(calibrate({intrinsics[0], files_of({})[1]}, {640, 480}).rig.baseline ==
        Approx(RawRig().right_from_left.translation.norm()));
  CHECK_THAT(REFUSAL(calibrate(sample("opencv/left_intrinsics.yml"), {640, 480})),
             Has("M1 is missing"));
}

}  // namespace
}  // namespace epiloom::test
