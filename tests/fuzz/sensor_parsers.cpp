#include <fmt/format.h>

#include "epiloom/transform_text.hpp"
#include "geo/survey_files.hpp"
#include "io/point_file.hpp"
#include "io/tum_lists.hpp"
#include "opencv/calibration.hpp"
#include "parsers.hpp"

namespace epiloom::fuzz {
namespace {

using namespace std::string_literals;

Parser of_points(std::vector<std::string> seeds) {
  return {std::move(seeds),
          [stream = Stream()](std::string_view input) { io::decode_points(stream, input); }};
}

Parser ply() {
  const std::string vertex =
      " 1.0\ncomment c\nelement vertex 1\nproperty float x\nproperty float32 y\nproperty double z\n"
      "property uchar red\nproperty uchar green\nproperty uchar blue\n";
  const std::string face = "element face 1\nproperty list uchar int vertex_indices\nend_header\n";
  return of_points(
      {"ply\nformat ascii" + vertex + "property float nx\nproperty float ny\nproperty float nz\n" +
           face + "1 2 3 4 5 6 0 0 1\n3 0 0 0\n",
       "ply\nformat binary_little_endian" + vertex + face + "111122223333333@abc\x01zzzz",
       "ply\nformat binary_big_endian" + vertex + "end_header\n11112222@3333333abc"});
}

Parser pcd() {
  const std::string header =
      "# c\nVERSION .7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\nWIDTH 1\n"
      "HEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 1\nDATA ";
  const std::string row = "111122223333abcd";
  return of_points({header + "ascii\n1 2 3 255\n", header + "binary\n" + row,
                    header + "binary_compressed\n" + "\x11\0\0\0\x10\0\0\0\x0F"s + row});
}

Parser tum_list() {
  return {{"# timestamp filename\n1305031102.16 depth/a.png\r\n1305031102.19\tdepth\\b c.png\n"},
          [](std::string_view input) {
            const auto list = io::read_tum_list(unpack_files(input, {"depth.txt"}) / "depth.txt");
            io::nearest_in_time(list, 1305031102.17, 0.02);
          }};
}

/// Both formats are `KeyedText`.
Parser calibration() {
  std::string raw = "calib_time: 09-Jan\nS_00: 64 48\nS_rect_00: 60 40\n";
  for (const int side : {0, 1}) {
    raw += fmt::format(
        "K_0{0}: {1}\nR_rect_0{0}: {1}\nD_0{0}: 0 0 0 0 0\n"
        "P_rect_0{0}: 50 0 32 -{0} 0 50 24 0 0 0 1 0\n",
        side, "1 0 0 0 1 0 0 0 1");
  }
  return {{raw, "P0: 50 0 32 0 0 50 24 0 0 0 1 0\nP1: 50 0 32 -9 0 50 24 0 0 0 1 0\n",
           "cam0=[50 0 32; 0 50 24; 0 0 1]\ncam1=[50 0 33; 0 50 24; 0 0 1]\ndoffs=1\nbaseline=100\n"
           "width=64\nheight=48\n"},
          [](std::string_view input) {
            (input.starts_with("cam") ? opencv::parse_middlebury(input, {64, 48})
                                      : opencv::parse_kitti(input, {64, 48}, false))
                .rig();
          }};
}

Parser transform() {
  return {{"1 0 0 5e6\n0 1 0 -2\n0 0 1 3\n0 0 0 1\n", "0,-1,0,0,1,0,0,0,0,0,1,0,0,0,0,1"},
          [](std::string_view input) { parse_transform(input, Vec3d::Ones()); }};
}

/// Both formats have the same fields.
Parser survey() {
  return {{"EPSG:4326\n# c\na b.jpg\t8.1\t47.2\t400\t0\t0\t0\t0.1\t0.2\r\nb.jpg 8.2 47.3\n",
           "WGS84 UTM 32N\n4e5 5e6 NaN 10.5 20 a.jpg one\n4e5\t5e6\t0\t1\t2\tb c.jpg\n"},
          [](std::string_view input) {
            const fs::path path = unpack_files(input, {"list.txt"}) / "list.txt";
            input.starts_with('E') ? geo::read_photo_positions(path)
                                   : geo::read_control_points(path);
          }};
}

const bool kSensorParsers = add_parser("survey", survey) && add_parser("ply", ply) &&
                            add_parser("pcd", pcd) && add_parser("tum_list", tum_list) &&
                            add_parser("calibration", calibration) &&
                            add_parser("transform", transform);

}  // namespace
}  // namespace epiloom::fuzz
