#include <fmt/format.h>

#include "io/scene_files.hpp"
#include "io/view_lists.hpp"
#include "parsers.hpp"

namespace epiloom::fuzz {
namespace {

Model three_views() { return {.views = {{.name = "a.jpg"}, {.name = "s/b 2.jpg"}, {.name = "c"}}}; }

Parser view_list() {
  return {{"a.jpg\r\n\n# Not this.\nS\\B 2.JPG\nother.png"},
          [](std::string_view input) { io::parse_view_list(input, three_views()); }};
}

Parser stereo_config() {
  return {{"a.jpg\n__auto__, 20\n# Comment\ns/b 2.jpg\n__all__\nc\na.jpg; s/b 2.jpg\n"},
          [](std::string_view input) {
            Model model = three_views();
            io::apply_stereo_config(input, model);
          }};
}

Parser bounding_box() {
  return {{"-1 -2 -3\n1, 2, 3e6\n"}, [](std::string_view input) { io::parse_box(input); }};
}

void make_cameras(const io::SceneFiles& scene) {
  for (const io::ViewFiles& view : scene.views) view.camera({64, 48});
}

Parser mvsnet() {
  const char* cam =
      "extrinsic\n1 0 0 1\n0 1 0 2\n0 0 1 3\n0 0 0 1\n\nintrinsic\n50 0 32\n0 50 24\n0 0 1\n";
  return {{fmt::format("2\n0\n1 1 7.5\n1\n1 0 3\n{0}{1}2 9{0}{1}2 0.1 192 21\n", kNextFile, cam)},
          [](std::string_view input) {
            make_cameras(io::read_mvsnet(unpack_files(
                input, {"pair.txt", "cams/00000000_cam.txt", "cams/00000001_cam.txt"})));
          }};
}

Parser transforms() {
  return {{R"({"camera_angle_x": 0.7, "camera_model": "OPENCV", "k1": 0.1, "frames": [
      {"file_path": "./a", "transform_matrix": [[1,0,0,1],[0,1,0,2],[0,0,1,3],[0,0,0,1]]},
      {"file_path": "s/b.jpg", "mask_path": "m.png", "fl_x": 50, "cx": 32, "w": 64.0, "h": 48,
       "is_fisheye": true, "distortion_params": [0.1, 0, 0, 0.2, 0, 0],
       "transform_matrix": [[0,1,0,1],[-1,0,0,2],[0,0,1,3]]}],
      "applied_transform": [[1,0,0,0],[0,0,1,0],[0,-1,0,0]]})"},
          [](std::string_view input) {
            make_cameras(io::read_transforms(unpack_files(input, {"t.json"}) / "t.json"));
          }};
}

const bool kSceneParsers = add_parser("view_list", view_list) &&
                           add_parser("stereo_config", stereo_config) &&
                           add_parser("bounding_box", bounding_box) &&
                           add_parser("mvsnet", mvsnet) && add_parser("transforms", transforms);

}  // namespace
}  // namespace epiloom::fuzz
