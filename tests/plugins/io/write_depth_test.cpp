#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

template <class T>
Image<T> image_of(Shape shape, const std::vector<T>& values) {
  Image<T> image(Stream(), shape);
  std::ranges::copy(values, image.writable().data);
  return image;
}

template <class T>
std::string file_of(const std::string& header, const std::vector<T>& values) {
  return header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

/// Three views of 2x1 pixels, of which `a` has a map and the sources `c` and `b`.
struct WrittenDepth {
  WrittenDepth() {
    const DepthMap map{image_of<float>({2}, {0, 4}),
                       image_of<float>({2, 1, 3}, {0, 0, 0, 0, 0, -1}),
                       image_of<std::uint8_t>({2}, {0, 51})};
    const SourceUse use{image_of<std::uint8_t>({2, 1, 2}, {0, 255, 102, 204}),
                        image_of<std::uint8_t>({2, 1, 2}, {0, 1, 0, 1})};
    depth = {{runner.hold(map), {}, {}}, {runner.hold(use), {}, {}}};
  }
  void write(Json options) {
    const SceneData scene{
        {.cameras = {Camera::from(1, {1, 1, 1, 0.5}, 2, 1)},
         .views = {{.name = "a", .sources = {2, 1}}, {.name = "b"}, {.name = "c"}}}};
    options["path"] = folder.path();
    runner.add("write_depth", options, {{"scene", runner.hold(scene)}, {"depth", depth}});
    runner.job().run();
  }
  std::string file(const std::string& name) const { return read_file(folder / "stereo" / name); }

  TempFolder folder;
  StageRunner runner{cpu_device()};
  DepthMaps depth;
};

TEST_CASE("each kind of map is written in COLMAP's layout", "[colmap]") {
  WrittenDepth written;
  written.write({{"write_confidence", true},
                 {"write_selection_probabilities", true},
                 {"write_consistency_graph", true}});
  CHECK(written.file("depth_maps/a.geometric.bin") == file_of<float>("2&1&1&", {0, 4}));
  CHECK(written.file("normal_maps/a.geometric.bin") ==
        file_of<float>("2&1&3&", {0, 0, 0, 0, 0, -1}));
  CHECK(written.file("confidence_maps/a.geometric.bin") == file_of<float>("2&1&1&", {0, 0.2F}));
  CHECK(written.file("selection_maps/a.geometric.bin") ==
        file_of<float>("2&1&2&", {0, 1, 0.4F, 0.8F}));
  CHECK(written.file("selection_maps/a.geometric.txt") == "c\nb\n");
  CHECK(written.file("consistency_graphs/a.geometric.bin") ==
        file_of<std::int32_t>("2&1&1&", {1, 0, 2, 2, 1}));
}

TEST_CASE("photometric maps are named so and need no more than depth", "[colmap]") {
  WrittenDepth written;
  written.depth.geometric = false;
  written.depth.source_use.clear();
  CHECK_THAT(REFUSAL(written.write({{"write_consistency_graph", true}})),
             Has("do not say what their sources did"));
  written.write(Json::object());
  CHECK(files_in(written.folder / "stereo") ==
        Names{"depth_maps/a.photometric.bin", "normal_maps/a.photometric.bin"});
}

}  // namespace
}  // namespace epiloom::test
