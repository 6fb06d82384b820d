#include "io/photo_file.hpp"
#include "io/tum_lists.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/images.hpp"
#include "support/property.hpp"
#include "support/room_files.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

struct TumFolder {
  TumFolder() { write_tum_folder(folder.path(), room_camera(shape), frames); }

  RgbdSequence read(Json options = Json::object()) {
    options.emplace("path", folder.path());
    runner.emplace(cpu_device());
    return port<RgbdSequence>(runner->add("read_rgbd", options), "frames");
  }

  Shape shape{31, 23};
  std::vector<RoomFrame> frames = room_frames(Room(), shape, 3);
  TempFolder folder;
  std::optional<StageRunner> runner;
};

TEST_CASE("a TUM folder gives its depth in order of time, however the list was saved", "[rgbd]") {
  TumFolder tum;
  write_file(tum.folder / "depth.txt",
             "\xEF\xBB\xBF# depth\r\n10.50\tdepth\\2.png \r\n\r\n9.5 depth/1.png");
  const RgbdSequence sequence = tum.read();
  REQUIRE(sequence.frames.size() == 2);
  CHECK(sequence.shape == tum.shape);
  CHECK(sequence.frames[1].name == "10.50");
  const DepthFrame last = tum.runner->job().run_for(std::vector{sequence.frames[1].depth})[0];
  CHECK(std::ranges::equal(last.depth.values(), tum.frames[2].depth.depth.values()));
}

TEST_CASE("a frame gets the colour nearest in time, or none", "[rgbd]") {
  TumFolder tum;
  write_file(tum.folder / "depth.txt", "1.0 depth/0.png\n2.0 depth/1.png\n");
  write_file(tum.folder / "rgb.txt",
             "0.985 rgb/0.png\n1.01 rgb/2.png\n1.5 absent.png\n2.03 rgb/1.png\n");
  const RgbdSequence sequence = tum.read();
  CHECK_FALSE(sequence.frames[1].color);
  CHECK(max_difference(tum.runner->job().run_for(std::vector{sequence.frames[0].color})[0],
                       tum.frames[2].color) == 0);
  CHECK(tum.read({{"max_time_difference", 0.05}}).frames[1].color);
  CHECK_FALSE(tum.read({{"color", false}}).frames[0].color);
  fs::remove(tum.folder / "rgb.txt");
  CHECK_FALSE(tum.read().frames[0].color);
}

TEST_CASE("the entry nearest in time is the one that a full search finds", "[rgbd]") {
  check_property([] {
    std::vector<io::TimedFile> list(any_int(0, 8));
    double seconds = 0;
    for (io::TimedFile& entry : list) entry.seconds = seconds += any_real(0.01, 1);
    const double wanted = any_real(-1, 6);
    const auto gap = [&](const io::TimedFile& entry) { return std::abs(entry.seconds - wanted); };
    const auto best = std::ranges::min_element(list, {}, gap);
    RC_ASSERT(io::nearest_in_time(list, wanted, 0.3) ==
              (best != list.end() && gap(*best) <= 0.3 ? &*best : nullptr));
  });
}

TEST_CASE("intrinsics come from options, then camera.json, or are asked for", "[rgbd]") {
  TumFolder tum;
  write_file(tum.folder / "camera.json",
             "\xEF\xBB\xBF"
             R"({"fx": 20, "fy": 21, "cx": 15, "cy": 11, "width": 31, "model": "Kinect"})");
  const DepthCamera camera = tum.read({{"fy", 22}}).camera;
  CHECK(camera.pinhole.matrix() == Pinhole<double>{20, 22, 15.5, 11.5}.matrix());
  CHECK(camera.units_per_metre == 5000);
  CHECK(tum.read({{"depth_scale", 1000}}).camera.units_per_metre == 1000);
  fs::remove(tum.folder / "camera.json");
  CHECK_THAT(REFUSAL(tum.read({{"fx", 20}})), Has("fy, cx, cy must be given") &&
                                                  Has("camera.json") && Has("freiburg1") &&
                                                  Has("517.3"));
}

TEST_CASE("a faulty TUM folder is refused with the file and the cause", "[rgbd]") {
  const std::string png =
      io::encode_png(Room().render_depth(room_camera({8, 6}), {8, 6}, {}).depth.depth.buffer());
  const std::string colour = io::encode_png(TumFolder().frames[0].color.buffer());
  const std::vector<std::array<std::string, 3>> cases{
      {"depth.txt", "# nothing\n", "lists no image"},
      {"depth.txt", "1,5 depth/0.png\n", "line 1: expected a number"},
      {"depth.txt", "1 depth/0.png\n1 depth/1.png\n", "timestamp 1 is listed twice"},
      {"rgb.txt", "1\n", "the name is missing"},
      {"depth/1.png", png, "is 8x6, but the first depth image is 31x23"},
      {"depth/1.png", png.substr(0, png.size() - 20), "cut off"},
      {"depth/1.png", colour, "16-bit grey PNG"},
      {"rgb/1.png", "", "color=false"},
      {"camera.json", R"({"width": 640, "height": 480})", "it is for 640x480"},
      {"camera.json", R"({"fx": "20"})", "fx"},
      {"camera.json", R"({"fx": 20,)", "parse error"}};
  for (const auto& [name, content, cause] : cases) {
    TumFolder tum;
    write_file(tum.folder / name, content);
    CHECK_THAT(REFUSAL(tum.read()), Has(name) && Has(cause));
  }
}

TEST_CASE("TUM's own lists and depth give their published values", "[rgbd][samples]") {
  const auto folder = find_sample("tum");
  if (!folder) return;
  const std::vector<io::TimedFile> depths = io::read_tum_list(*folder / "depth.txt");
  const std::vector<io::TimedFile> colors = io::read_tum_list(*folder / "rgb.txt");
  REQUIRE(depths.size() == 798);
  CHECK(io::nearest_in_time(colors, depths[0].seconds, 0.02)->timestamp == "1305031102.175304");

  TumFolder tum;
  CHECK_THAT(REFUSAL(tum.read({{"path", *folder}})), Has("797 of 798 depth images"));
  write_file(tum.folder / "depth.txt", "0 " + fs::absolute(depths[0].path).string());
  const Pending<DepthFrame> first = tum.read().frames[0].depth;
  const DepthFrame frame = tum.runner->job().run_for(std::vector{first})[0];
  CHECK(std::ranges::count(frame.depth.values(), 0) == 640 * 480 - 229875);
  CHECK(frame.depth.view()(320, 240) == 5287);  // 1.0574 m
}

}  // namespace
}  // namespace epiloom::test
