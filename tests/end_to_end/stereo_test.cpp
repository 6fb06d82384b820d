#include "io/photo_file.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"
#include "support/stereo_files.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

const char* const kSmallRig =
    "cam0=[500 0 110; 0 500 80; 0 0 1]\ncam1=[500 0 110; 0 500 80; 0 0 1]\nbaseline=100\n";

struct StereoRun {
  static Arguments with_reference(Arguments more) {
    more.insert(more.begin(), {"--set", "match.type=opencv_sgbm"});
    return more;
  }
  Json run(const Arguments& more = {}) const {
    return run_pipeline("stereo", input, output, with_reference(more));
  }
  Outcome outcome(const Arguments& more = {}, const Arguments& environment = {}) const {
    return run_program(run_command("stereo", input, output, with_reference(more)), environment);
  }
  std::string refusal(const Arguments& more = {}) const {
    return refused_run("stereo", input, output, with_reference(more));
  }
  Names results() const {
    Names names;
    for (const auto& file : snapshot(output)) names.push_back(file.first);
    return names;
  }

  TempFolder folder;
  fs::path input = folder / "in";
  fs::path output = folder / "out";
};

MATCHER_TEST_CASE("the stereo pipeline turns a pair into disparity") {
  const StereoRun stereo;
  const SyntheticPair made = make_stereo_pair({.channels = 3});
  write_pair(stereo.input, made.pair);
  Arguments more{"--set", "match.type=" + type, "--device",
                 std::string(to_string(device.backend()))};
  const Json record = stereo.run(more);
  CHECK(stereo.results() == Names{"disparity.pfm", "disparity.png", "preview.png"});
  CHECK(record["warnings"].empty());
  const Image<float> map = read_pfm(stereo.output / "disparity.pfm");
  CHECK(made.share_right(map) > 0.9);  // The rest lies along outlines.
  const double invalid = std::ranges::count(map.values(), kNoDisparity);
  CHECK(metric(record, "match", "valid_share") == Approx(1 - invalid / map.values().size()));
  CHECK(metric(record, "match", "disparities") >= 20);
  const io::DeepPhoto png =
      io::decode_deep_photo(Stream(), read_file(stereo.output / "disparity.png"));
  CHECK_THAT(png.samples.view()(120, 80) / 256., WithinAbs(map.view()(120, 80), 1. / 512));

  if (std::ranges::count(registry().type(type).options, "confidence", &OptionInfo::name) == 0)
    return;
  more.insert(more.end(), {"--set", "match.confidence=true"});
  stereo.run(more);
  const Photo confidence = io::decode_photo(Stream(), read_file(stereo.output / "confidence.png"));
  CHECK(confidence.view()(120, 80).green > 0);
}

BACKEND_TEST_CASE("a calibrated raw pair gives the scene's distances", "[stereo][cli]") {
  constexpr double kRadius = 1.5;
  const StereoRun stereo;
  const RawRig rig;
  write_pair(stereo.input, rig.view_sphere(kRadius));
  write_file(stereo.input / "intrinsics.yml", rig.files()[0]);
  write_file(stereo.input / "extrinsics.yml", rig.files()[1]);
  write_file(stereo.input / "notes.txt", "the baseline of cam0 is unknown");
  const Json record = stereo.run({"--set", "save_cloud.visibility=true", "--device",
                                  std::string(to_string(device.backend()))});
  CHECK(stereo.results() == Names{"cloud.ply", "cloud.ply.vis", "depth.pfm", "disparity.pfm",
                                  "disparity.png", "preview.png", "rectified_left.png",
                                  "rectified_right.png"});
  CHECK(metric(record, "rectify", "baseline") == Approx(rig.right_from_left.translation.norm()));

  const PlyCloud cloud = read_ply(stereo.output / "cloud.ply");
  std::vector<float> depths;
  const Image<float> depth = read_pfm(stereo.output / "depth.pfm");
  std::ranges::remove_copy(depth.values(), std::back_inserter(depths), kNoDisparity);
  CHECK(std::ranges::equal(cloud.points, depths, {},
                           [](const PlyPoint& point) { return point.position.z(); }));
  // 2% is under half a pixel of disparity. The right camera does not see the left tenth.
  const auto right = std::ranges::count_if(cloud.points, [&](const PlyPoint& point) {
    return std::abs(point.position.norm() / kRadius - 1) < 0.02;
  });
  CHECK(right > 0.85 * rig.shape.count());

  const Outcome raw = stereo.outcome({"--set", "rectify.calibration=none"});
  CHECK_THAT(raw.err, Has("not rectified: give its calibration"));
}

TEST_CASE("a sequence has files for each pair, and redoes only what changed", "[stereo][cli]") {
  const StereoRun stereo;
  for (const std::uint32_t seed : {1, 2, 3}) {
    write_pair(stereo.input, make_stereo_pair({.seed = seed}).pair, "f " + std::to_string(seed));
  }

  write_png(stereo.input / "left/stray.png", make_stereo_pair().pair.left);
  write_file(stereo.folder / "rig", kSmallRig);
  const Arguments more{"--set", "rectify.calibration=" + (stereo.folder / "rig").string(),
                       "--set", "save.preview=false",
                       "--set", "save.kitti_png=false"};
  const Outcome first = stereo.outcome(more);
  REQUIRE(first.status == 0);
  CHECK_THAT(first.err, Has("stray.png") && Has("estimated disparities"));
  CHECK(first.err.find("estimated") == first.err.rfind("estimated"));
  CHECK(stereo.results() == Names{"cloud/f 1.ply", "cloud/f 2.ply", "cloud/f 3.ply",
                                  "depth/f 1.pfm", "depth/f 2.pfm", "depth/f 3.pfm",
                                  "disparity/f 1.pfm", "disparity/f 2.pfm", "disparity/f 3.pfm"});
  CHECK(items_run(stereo.run(more), "match") == 0);

  const Snapshot before = snapshot(stereo.output);
  const SyntheticPair made = make_stereo_pair({.background_px = 30, .foreground_px = 50});
  write_pair(stereo.input, made.pair, "f 2");
  const Json record = stereo.run(more);
  CHECK(items_run(record, "pairs") == 1);
  CHECK(metric(record, "match", "disparities") > 50);
  CHECK(differences(before, snapshot(stereo.output)) ==
        Names{"cloud/f 2.ply", "depth/f 2.pfm", "disparity/f 2.pfm"});
  CHECK(made.share_right(read_pfm(stereo.output / "disparity/f 2.pfm")) > 0.9);
}

TEST_CASE("disparities that no point or PNG can hold stay in the PFM file", "[stereo][cli]") {
  const StereoRun stereo;
  const SyntheticPair made = make_stereo_pair({.background_px = -30, .foreground_px = -15});
  write_pair(stereo.input, made.pair);
  write_file(stereo.input / "calib.txt", kSmallRig);
  const Json record =
      stereo.run({"--set", "match.min_disparity=-40", "--set", "match.disparities=32"});
  CHECK(made.share_right(read_pfm(stereo.output / "disparity.pfm")) > 0.9);
  CHECK_THAT(record["warnings"].dump(), Has("a KITTI PNG cannot hold"));
  CHECK(metric(record, "save", "pixels_not_in_png") > 0.8 * 240 * 160);
  CHECK(metric(record, "save_cloud", "points") == 0);
}

TEST_CASE("a grey and a colour image of other names make a pair", "[stereo][cli]") {
  const StereoRun stereo;
  const SyntheticPair grey = make_stereo_pair();
  write_png(stereo.input / "im0.png", grey.pair.left);
  write_png(stereo.input / "im1.png", make_stereo_pair({.channels = 3}).pair.right);
  CHECK_THAT(stereo.refusal(), Has("the options left and right"));
  stereo.run({"--set", "pairs.left=im0", "--set", "pairs.right=im1"});
  CHECK(grey.share_right(read_pfm(stereo.output / "disparity.pfm")) > 0.9);
}

TEST_CASE("OpenCV is loaded only for a calibration", "[stereo][cli]") {
  const StereoRun stereo;
  write_pair(stereo.input, make_stereo_pair().pair);
  write_file(stereo.folder / "only_rectify.json", R"({"version": 1, "extends": "stereo",
    "stages": {"match": null, "cloud": null, "save": null, "save_cloud": null}})");
  const auto loaded = [&] {
    return run_program(
               run_command(stereo.folder / "only_rectify.json", stereo.input, stereo.output),
               {"LD_DEBUG=files"})
        .err;
  };
  CHECK_THAT(loaded(), Has("rig.so") && !Has("libopencv"));
  write_file(stereo.input / "calib.txt", kSmallRig);
  CHECK_THAT(loaded(), Has("libopencv"));
}

TEST_CASE("bad stereo input is refused before anything is written", "[stereo][cli]") {
  const StereoRun stereo;
  const StereoPair pair = make_stereo_pair({.shape = {40, 30}}).pair;
  const StereoPair wider = make_stereo_pair({.shape = {41, 30}}).pair;
  SECTION("every bad pair is listed") {
    write_pair(stereo.input, pair, "a");
    write_pair(stereo.input, {pair.left, wider.right}, "b");
    write_pair(stereo.input, pair, "c");
    fs::resize_file(stereo.input / "right/c.png", 200);
    CHECK_THAT(stereo.refusal(), Has("2 of 3 pairs") && Has("left/b.png is 40x30") &&
                                     Has("right/b.png is 41x30") &&
                                     Has("right/c.png: the file is cut off"));
  }
  SECTION("one calibration for two sizes") {
    write_pair(stereo.input, pair, "a");
    write_pair(stereo.input, wider, "b");
    write_file(stereo.input / "calib.txt", kSmallRig);
    CHECK_THAT(stereo.refusal(), Has("pair a of 40x30 and pair b of 41x30"));
  }
  SECTION("calibrations that are absent, unreadable or too many") {
    write_pair(stereo.input, pair);
    CHECK_THAT(stereo.refusal({"--set", "rectify.calibration=absent.yml"}),
               Has("absent.yml: No such file"));
    write_file(stereo.input / "Calibration.yaml", "fx: 500\n");
    CHECK_THAT(stereo.refusal(), Has("Calibration.yaml: it is not an OpenCV"));
    for (const char* name : {"a.txt", "b.txt"}) write_file(stereo.input / name, kSmallRig);
    CHECK_THAT(stereo.refusal(), Has("all look like calibrations"));
  }
}

BACKEND_TEST_CASE("bench gives the same result wherever the data lives", "[stereo][bench][cli]") {
  const StereoRun stereo;
  write_pair(stereo.input, make_stereo_pair({.channels = 3}).pair, "a");
  write_pair(stereo.input, make_stereo_pair({.shape = {200, 90}}).pair, "b");
  const auto bench = [&](const std::string& config, const Arguments& more) {
    Arguments arguments{"bench",     config,
                        "--input",   stereo.input,
                        "--output",  stereo.output,
                        "--repeats", "2",
                        "--device",  std::string(to_string(device.backend()))};
    arguments.insert(arguments.end(), more.begin(), more.end());
    REQUIRE(run_program(arguments).status == 0);
    return Json::parse(read_file(stereo.output / "bench.json"))["inputs"].front()["alternatives"];
  };
  const std::string& type = kMatcherTypes.back();
  Json config{{"version", 1},
              {"pipeline", "stereo"},
              {"stage", "match"},
              {"set", {{"pairs.grey", true}, {"match.type", type}}},
              {"alternatives", {{"engine", Json::object()}}}};
  const Names places{"device", "pinned", "pageable"};
  for (const std::string& place : places) config["alternatives"][place]["data"] = place;
  write_file(stereo.folder / "mine.json", config.dump());

  const Json rows = bench(stereo.folder / "mine.json", {});
  CHECK(rows["engine"]["metrics"]["valid_share"] > 0.8);
  for (const std::string& place : places) {
    CHECK(rows[place]["data"] == place);
    CHECK(rows[place]["metrics"] == rows["engine"]["metrics"]);
    CHECK(rows[place]["seconds"]["min"] > 0);
    const char* peak = rows[place]["device"] == "cuda" ? "peak_device_bytes" : "peak_host_bytes";
    CHECK(rows[place][peak] >= 240 * 160 * sizeof(float));
  }
  const Json built_in = bench("stereo", {"--only", "opencv_sgbm", "--set", "match.disparities=48"});
  CHECK(built_in["opencv_sgbm"]["metrics"]["disparities"] == 48);
}

}  // namespace
}  // namespace epiloom::test
