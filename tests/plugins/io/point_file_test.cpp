#include "io/point_file.hpp"

#include <fmt/format.h>
#include <lzf.h>

#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

io::PointFile points_in(const std::string& content) { return io::decode_points(Stream(), content); }

Vec3d position_of(const io::PointFile& file, int index) {
  return file.origin + file.data.points.values()[index].cast<double>();
}

template <class T>
std::string raw_bytes(T value, bool big_endian = false) {
  std::string bytes(reinterpret_cast<const char*>(&value), sizeof value);
  if (big_endian) std::ranges::reverse(bytes);
  return bytes;
}

struct KnownPoint {
  Vec3d position;
  Vec3f normal;
  std::uint32_t rgb;
};
using KnownPoints = std::vector<KnownPoint>;

KnownPoints any_known_points() {
  const Vec3d centre = any_int(0, 1) * any_vector(5e6);
  KnownPoints points(any_int(1, 20));
  for (KnownPoint& point : points) {
    point = {centre + any_vector(10), (any_vector(1) + Vec3d(0, 0, 2)).normalized().cast<float>(),
             std::uint32_t(any_int(0, 0xFFFFFF))};
  }
  return points;
}

/// With elements before and after the vertices, and perhaps a list among their properties.
std::string ply_of(const KnownPoints& points, const std::string& format, bool with_list) {
  std::string file = fmt::format(
      "ply\nformat {} 1.0\ncomment any\nelement camera 1\nproperty list uint8 int16 ids\n"
      "element vertex {}\nproperty float64 z\nproperty double x\nproperty double y\n{}"
      "property float nx\nproperty float32 ny\nproperty float nz\nproperty uchar diffuse_red\n"
      "property uchar diffuse_green\nproperty uint8 diffuse_blue\n"
      "element face 1\nproperty list uchar int vertex_indices\nend_header\n",
      format, points.size(), with_list ? "property list uchar short views\n" : "");
  const auto put = [&](auto... values) {
    ((file += format == "ascii" ? fmt::format("{} ", +values)
                                : raw_bytes(values, format == "binary_big_endian")),
     ...);
  };
  const std::string line_end = format == "ascii" ? "\n" : "";
  const auto put_list = [&] { put(std::uint8_t{2}, std::int16_t{7}, std::int16_t{-8}); };
  put_list();
  for (const auto& [position, normal, rgb] : points) {
    file += line_end;
    put(position.z(), position.x(), position.y());
    if (with_list) put_list();
    put(normal.x(), normal.y(), normal.z(), std::uint8_t(rgb >> 16U), std::uint8_t(rgb >> 8U),
        std::uint8_t(rgb));
  }
  file += line_end;
  put(std::uint8_t{3}, 0, 0, 0);
  return file;
}

/// With padding, and the colour typed as a float.
std::string pcd_of(const KnownPoints& points, const std::string& form) {
  std::string by_point;
  std::array<std::string, 9> by_field;
  for (const auto& [position, normal, rgb] : points) {
    int field = 0;
    const auto put = [&](auto value) {
      by_point += form == "ascii" ? fmt::format("{} ", value) : raw_bytes(value);
      by_field[field++] += raw_bytes(value);
    };
    for (const double value : position) put(value);
    put(std::int16_t{0});
    --field;
    put(std::int16_t{0});
    put(std::bit_cast<float>(rgb));
    for (const float value : normal) put(value);
    if (form == "ascii") by_point += '\n';
  }
  const std::string header = fmt::format(
      "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z _ rgb normal_x normal_y normal_z\nSIZE 8 8 8 2 4 4 4 "
      "4\n"
      "TYPE F F F I F F F F\nCOUNT 1 1 1 2 1 1 1 1\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA {1}\n",
      points.size(), form);
  if (form != "binary_compressed") return header + by_point;
  std::string plain;
  for (const std::string& field : by_field) plain += field;
  std::string packed(2 * plain.size(), 0);
  packed.resize(lzf_compress(plain.data(), plain.size(), packed.data(), packed.size()));
  return header + raw_bytes<std::uint32_t>(packed.size()) + raw_bytes<std::uint32_t>(plain.size()) +
         packed;
}

std::string any_file_of(const KnownPoints& points) {
  const int form = any_int(0, 2);
  if (any_int(0, 1) == 0)
    return pcd_of(points, std::array{"ascii", "binary", "binary_compressed"}[form]);
  return ply_of(points, std::array{"ascii", "binary_little_endian", "binary_big_endian"}[form],
                any_int(0, 1) == 0);
}

void assert_holds(const io::PointFile& file, const KnownPoints& points) {
  RC_ASSERT(file.data.points.values().size() == points.size());
  for (int i = 0; i < std::ssize(points); ++i) {
    // Floats step by 4e-6 at 32 from the origin; at 5e6 they would step by 0.5.
    RC_ASSERT((position_of(file, i) - points[i].position).norm() < 2e-5);
    RC_ASSERT((file.data.normals.values()[i] - points[i].normal).norm() < 1e-6F);
    const Color color = file.data.colors.values()[i];
    RC_ASSERT(std::uint32_t(color.red << 16U | color.green << 8U | color.blue) == points[i].rgb);
  }
}

const std::string kXyzHeader =
    "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float "
    "z\n";

TEST_CASE("every form of PLY and PCD gives its points, also at map coordinates", "[points]") {
  check_property(
      [] {
        const KnownPoints points = any_known_points();
        assert_holds(points_in(any_file_of(points)), points);
      },
      200);
}

TEST_CASE("written points read back, also at map coordinates", "[points]") {
  const TempFolder folder;
  check_property([&] {
    const KnownPoints points = any_known_points();
    const io::PointFile read = points_in(pcd_of(points, "binary"));
    OutputFile file(folder / "points.ply");
    io::write_points(read.origin, read.data, file);
    file.commit();
    assert_holds(points_in(read_file(folder / "points.ply")), points);
  });
}

TEST_CASE("a damaged cloud is refused, or gives finite points", "[points]") {
  check_property(
      [] {
        const std::string content = any_damage(any_file_of(any_known_points()));
        io::PointFile file;
        if (!REFUSAL(file = points_in(content)).empty()) return;
        RC_ASSERT(!file.data.points.empty());
        for (int i = 0; i < file.data.points.width(); ++i)
          RC_ASSERT(position_of(file, i).allFinite());
      },
      1000);
}

TEST_CASE("a cloud that ends early is refused with both counts", "[points]") {
  const KnownPoints points(5, {{1, 2, 3}, {0, 0, 1}, 0x102030});
  const auto cut = [](const std::string& file, std::size_t bytes) {
    return REFUSAL(points_in(file.substr(0, file.size() - bytes)));
  };
  const auto both_counts = Has("declares 5 points, but ends after 4");
  CHECK_THAT(cut(ply_of(points, "ascii", false), 15), both_counts);
  CHECK_THAT(cut(ply_of(points, "binary_little_endian", false), 15), both_counts);
  CHECK_THAT(cut(ply_of(points, "binary_big_endian", true), 15), both_counts);
  CHECK_THAT(cut(pcd_of(points, "ascii"), 5), both_counts);
  CHECK_THAT(cut(pcd_of(points, "binary"), 1), both_counts);
  CHECK_THAT(cut(pcd_of(points, "binary_compressed"), 1), Has("5 points") && Has("cut off"));
}

TEST_CASE("a cloud as an editor saves it gives the same points", "[points]") {
  const std::string line_end = GENERATE("\r\n", "\r", " \n\n");
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : kXyzHeader + "end_header\n+1 2 3\n5000000.125 5 6e0") {
    text += letter == '\n' ? line_end : std::string(1, letter == ' ' ? '\t' : letter);
  }
  const io::PointFile file = points_in(text);
  CHECK(position_of(file, 1) == Vec3d(5000000.125, 5, 6));
  CHECK(file.data.normals.empty());
  CHECK(file.data.colors.empty());
}

TEST_CASE("a grid's missing points are dropped, and normals that are all unknown", "[points]") {
  const io::PointFile file = points_in(
      "FIELDS x y z rgba normal_x normal_y normal_z\nSIZE 4 4 4 4 4 4 4\nTYPE F F F U F F F\nWIDTH "
      "2\nHEIGHT 2\nDATA ascii\n"
      "nan nan nan 0 0 0 1\n1 2 3 4278256131 nan nan nan\ninf 0 0 0 0 0 0\n4 5 6 0 0 0 0\n");
  CHECK(file.dropped == 2);
  CHECK(position_of(file, 1) == Vec3d(4, 5, 6));
  CHECK(file.data.colors.values()[0].rgb() == Vec3f(1, 2, 3));
  CHECK(file.data.normals.empty());
}

TEST_CASE("colours of any range become bytes", "[points]") {
  const auto first_color = [](const char* type, const char* values) {
    return points_in(kXyzHeader + fmt::format("property {0} red\nproperty {0} green\nproperty {0} "
                                              "blue\nend_header\n0 0 0 {1}\n1 1 1 0 0 0\n",
                                              type, values))
        .data.colors.values()[0]
        .rgb();
  };
  CHECK(first_color("float", "1 0.2 0") == Vec3f(255, 51, 0));
  CHECK(first_color("float", "255 51 0") == Vec3f(255, 51, 0));
  CHECK(first_color("ushort", "65535 13107 0") == Vec3f(255, 51, 0));
  CHECK(first_color("ushort", "255 51 0") == Vec3f(255, 51, 0));
}

TEST_CASE("a faulty cloud is refused with the cause", "[points]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"1 2 3\n", "not a PLY or PCD file"},
      {std::string("\xFF\xFEp\0l\0y\0\n\0", 10), "UTF-8"},
      {kXyzHeader, "no end_header"},
      {kXyzHeader + "property half w\n", "line 7: \"half\" is not a type"},
      {kXyzHeader + "end_header\n1,5 2 3\n4 5 6\n", "line 8: expected a number, found \"1,5\""},
      {kXyzHeader + "end_header\n1 2 3 4\n4 5 6\n", "line 8: \"4\" is one field too many"},
      {kXyzHeader + "end_header\n1 2 3\n4 5 6\n7 8 9\n", "more than the declared 2 points"},
      {kXyzHeader + "end_header\nnan 2 3\n4 inf 6\n", "none of its points is finite"},
      {"ply\nformat ascii 1.0\nelement vertex 0\nend_header\n", "no points"},
      {"ply\nformat ascii 1.0\nelement vertex 500000001\n", "limit of 500000000"},
      {"FIELDS x y\nPOINTS 1\nDATA ascii\n1 2\n", "x, y and z"},
      {"FIELDS x y z\nSIZE 4 4\n", "each of the 3 fields"},
      {"FIELDS x y z\nSIZE 4 4 3\nPOINTS 1\nDATA binary\n", "field \"z\""},
      {"FIELDS x y z\nPOINTS 400000000\nDATA ascii\n1 2 3\n", "ends after 1"}};
  for (const auto& [content, cause] : cases) {
    const std::string& file = content;
    CHECK_THAT(REFUSAL(points_in(file)), Has(cause));
  }
}

TEST_CASE("the clouds of other programs give their published values", "[points][samples]") {
  struct Sample {
    const char* name;
    int points;
    Vec3d first;
    std::optional<Vec3f> color;
    std::optional<float> normal_x;
  };
  for (const Sample& sample : std::vector<Sample>{
           {"ply/meshlab_binary_mesh.ply",
            845,
            {-52.8256, -49.5309, -68.1303},
            Vec3f(192, 192, 192)},
           {"ply/blender_ascii_normals.ply", 24, {-0.5, -0.5, 0.5}, {}, 0},
           {"ply/cloudcompare_binary.ply", 3, {-1, 0, 0}},
           {"pcd/ascii_v5.pcd", 397, {0.0054216, 0.11349, 0.040749}},
           {"pcd/binary_rgb_normals.pcd",
            1000,
            {-0.8550515, -0.6315086, 1.467},
            Vec3f(108, 109, 105),
            0.6966169F},
           {"pcd/compressed_rgb.pcd", 12909, {-0.9619, 0.2466, 0}, Vec3f(128, 128, 128)},
           {"pcd/binary_double_utm.pcd", 1065, {494428.61, 4877455.58, 131.57}}}) {
    const auto path = find_sample(sample.name);
    if (!path) return;
    INFO(sample.name);
    const io::PointFile file = points_in(read_file(*path));
    CHECK(file.data.points.width() == sample.points);
    // The values are published to four decimals, and the map coordinates to the centimetre.
    CHECK((position_of(file, 0) - sample.first).norm() < (sample.first.norm() > 1e5 ? 1e-2 : 1e-4));
    if (sample.color) CHECK(file.data.colors.values()[0].rgb() == *sample.color);
    REQUIRE(file.data.normals.empty() == !sample.normal_x);
    if (sample.normal_x)
      CHECK_THAT(file.data.normals.values()[0].x(), WithinAbs(*sample.normal_x, 1e-6));
  }
}

}  // namespace
}  // namespace epiloom::test
