#include <fmt/format.h>

#include "geo/survey_files.hpp"
#include "support/bundle_files.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

/// Just south of the equator on the central meridian of UTM 18S, where the projection is linear to
/// a tenth of a millimetre over the site.
const Vec3d kSite(500'000, 9'999'800, 400);

Vec3d in_degrees(const Vec3d& utm) {
  constexpr double kMetresPerDegree = 0.9996 * 6378137 * radians(1);
  constexpr double kMeridianFactor = 1 - 0.00669437999014;
  return {-75 + (utm.x() - 5e5) / kMetresPerDegree,
          (utm.y() - 1e7) / (kMetresPerDegree * kMeridianFactor), utm.z()};
}

/// The start of a JPEG file with these GPS tags, for the west and the south.
std::string with_gps(const Vec3d& degrees) {
  std::string tiff = "II";
  const auto put = [&](std::uint32_t value, int bytes) {
    tiff.append(reinterpret_cast<const char*>(&value), bytes);
  };
  const auto directory = [&](const std::vector<std::array<std::uint32_t, 4>>& entries) {
    put(entries.size(), 2);
    for (const auto& [tag, type, count, value] : entries) {
      put(tag | type << 16U, 4), put(count, 4), put(value, 4);
    }
    put(0, 4);
  };
  put(42, 2), put(8, 4);
  directory({{0x8825, 4, 1, 26}});
  directory({{1, 2, 2, 'S'}, {2, 5, 3, 92}, {3, 2, 2, 'W'}, {4, 5, 3, 116}, {6, 5, 1, 140}});
  for (const double angle : {-degrees.y(), -degrees.x()}) {
    const auto minutes = static_cast<std::uint32_t>(angle * 60);
    for (const std::uint32_t whole : {minutes / 60, 1U, minutes % 60, 1U}) put(whole, 4);
    put(std::lround((angle * 60 - minutes) * 60e6), 4), put(1'000'000, 4);
  }
  put(std::lround(degrees.z() * 1e4), 4), put(10'000, 4);
  return std::string("\xFF\xD8\xFF\xE1\0", 5) + char(tiff.size() + 8) + std::string("Exif\0\0", 6) +
         tiff + "\xFF\xD9";
}

/// A ring of cameras in a frame of its own, which truly stands upright at the site, 120 m across.
struct Site {
  Site() {
    write_model(input / "sparse", model);
    fs::create_directories(input / "images");
    Vec3d down = Vec3d::Zero();
    for (const Capture& capture : scene.truth.captures) {
      down += capture.rig_from_world.rotation.inverse() * Vec3d::UnitY();
    }
    turn = Eigen::Quaterniond::FromTwoVectors(down, -Vec3d::UnitZ());
  }

  Vec3d on_map(const Vec3d& point) const { return kSite + 10 * (turn * point); }
  Vec3d centre(int view) const { return on_map(scene.true_centre(view)); }
  static std::string text_of(const Vec3d& position) {
    return fmt::format("{}\t{}\t{}", position.x(), position.y(), position.z());
  }

  using Change = std::function<Vec3d(const Vec3d&)>;
  void write_positions(std::string text, const Change& change = std::identity()) const {
    for (int view = 0; view < model.view_count(); ++view) {
      text += fmt::format("\n{}\t{}", model.views[view].name, text_of(change(centre(view))));
    }
    write_file(input / "images/geo.txt", text);
  }
  /// Five control points, and a check point whose survey is half a unit too far east.
  void write_points(std::string text, const Change& change = std::identity()) const {
    for (const Observation& seen : scene.problem.observations) {
      if (seen.point > 5) continue;
      const bool checks = seen.point == 5;
      const Vec3d position = change(on_map(scene.truth.points[seen.point]));
      text +=
          fmt::format("\r\n{}\t{}\t{}\t{}.JPG\t{} {}", text_of(position + Vec3d(checks / 2., 0, 0)),
                      seen.x_px - 0.5, seen.y_px - 0.5, model.views[seen.image].id,
                      checks ? "CHK-pole" : "stone", seen.point);
    }
    write_file(input / "images/GCP_list.txt", text);
  }

  Json run() const { return run_pipeline("georeference", input, output); }
  std::string refusal() const { return refused_run("georeference", input, output); }
  Json report() const { return Json::parse(read_file(output / "georeference.json")); }
  double largest_error(double metres_per_unit = 1) const {
    const Model result = io::read_model(output / "sparse");
    REQUIRE(result.points.size() == model.points.size());
    double largest = 0;
    for (int view = 0; view < result.view_count(); ++view) {
      largest =
          std::max(largest, (result.views[view].centre() * metres_per_unit - centre(view)).norm());
    }
    return largest;
  }

  BundleScene scene = make_bundle({.disturbance = 0.2});
  Model model = to_model(scene.problem);
  Rotation turn;
  TempFolder folder;
  fs::path input = folder / "in";
  fs::path output = folder / "out";
};

constexpr double kMillimetre = 1e-3;  // The surveys are exact, and pixels are rounded to float.

TEST_CASE("positions of photos put a model on the map to a millimetre", "[geo]") {
  const Site site;
  SECTION("in UTM") { site.write_positions("\xEF\xBB\xBFwgs84 utm 18s"); }
  SECTION("in degrees") { site.write_positions("# drone\nepsg:4326\n", in_degrees); }
  SECTION("in their tags, of which one is far off") {
    for (int view = 0; view < site.model.view_count(); ++view) {
      write_file(site.input / "images" / site.model.views[view].name,
                 with_gps(in_degrees(site.centre(view) - Vec3d(view == 3 ? 5000 : 0, 0, 0))));
    }
  }
  site.run();
  CHECK(site.report()["coordinate_system"] == "EPSG:32718");
  CHECK(site.report()["photos"].size() == 8);
  CHECK(site.largest_error() < kMillimetre);
}

TEST_CASE("control points decide over biased GPS, and check points only measure", "[geo]") {
  const Site site;
  const double unit = GENERATE(1.0, 0.3048);
  site.write_points(unit == 1 ? "EPSG:32718" : "+proj=utm +zone=18 +south +datum=WGS84 +units=ft\t",
                    [&](const Vec3d& utm) { return Vec3d(utm / unit); });
  if (GENERATE(false, true)) {
    site.write_positions("EPSG:4326",
                         [](const Vec3d& utm) { return in_degrees(utm + Vec3d(2, 1, 30)); });
  }
  const Json record = site.run();
  CHECK(site.largest_error(unit) < 3 * kMillimetre);  // The cameras are far outside the points.
  CHECK(metric(record, "save_errors", "control_rms_horizontal_m") < kMillimetre);
  const Json check = site.report()["points"][5];
  CHECK(check["label"] == "CHK-pole 5");
  CHECK(std::abs(check["error_m"][0].get<double>() + unit / 2) < kMillimetre);
}

TEST_CASE("control points without heights take them from the photos", "[geo]") {
  const Site site;
  site.write_points("EPSG:32718", [](const Vec3d& utm) { return Vec3d(utm.x(), utm.y(), 0); });
  site.write_positions("EPSG:32718", [](const Vec3d& utm) { return Vec3d(utm + Vec3d(2, 1, 0)); });
  site.run();
  CHECK(site.largest_error() < 0.2);  // The heights are those of the model before its adjustment.
  CHECK(site.report()["points"][0]["error_m"][2].is_null());
}

TEST_CASE("a survey that cannot be right is refused with the likely mix-up", "[geo]") {
  const Site site;
  const auto swapped = [](const Vec3d& v) { return Vec3d(v.y(), v.x(), v.z()); };
  const auto refusal = [&](const std::string& system, const Site::Change& change) {
    site.write_positions(system, change);
    return site.refusal();
  };
  CHECK_THAT(refusal("EPSG:32718", in_degrees), Has("geo.txt: its values look like degrees"));
  CHECK_THAT(refusal("EPSG:4326", std::identity()), Has("not degrees"));
  CHECK_THAT(refusal("EPSG:32718", swapped), Has("are x and y swapped"));
  CHECK_THAT(refusal("EPSG:4326", [&](const Vec3d& v) { return swapped(in_degrees(v)); }),
             Has("are x and y swapped"));
  CHECK_THAT(refusal("Amersfoort", std::identity()), Has("is no map or geographic"));
  write_file(site.input / "images/geo.txt", "EPSG:32718\nother.jpg 5e5 1e6\n");
  CHECK_THAT(site.refusal(), Has("no single photo with a pose is named other.jpg"));
  write_file(site.input / "images/geo.txt", "EPSG:32718\n10.jpg 5,5 1e6\n");
  CHECK_THAT(site.refusal(), Has("geo.txt: line 2: expected a number"));
}

TEST_CASE("without a usable survey a model stays in its frame", "[geo]") {
  const Site site;
  if (GENERATE(false, true)) {
    for (const View& view : site.model.views) {
      write_file(site.input / "images" / view.name, with_gps(in_degrees(kSite - Vec3d(9, 0, 0))));
    }
  }
  site.run();
  CHECK(site.report()["coordinate_system"].is_null());
  const Model result = io::read_model(site.output / "sparse");
  CHECK((result.views[0].centre() - site.scene.true_centre(0)).norm() < 0.05);  // As it started.
}

TEST_CASE("OpenDroneMap's control points", "[geo][samples]") {
  const auto path = find_sample("odm/gcp_list.txt");
  if (!path) return;
  const geo::SurveyFile file = geo::read_control_points(*path);
  CHECK_THAT(file.system, Has("+zone=11"));
  REQUIRE(file.rows.size() == 27);
  const geo::SurveyRow& first = file.rows.front();
  CHECK(first.position.head<2>() == Vec2d(235269.88, 3811198.11));
  CHECK(std::isnan(first.position.z()));
  CHECK((first.pixel - Vec2d(3609.873, 2294.295)).norm() < 1e-3);
  CHECK(first.image + ' ' + first.label == "IMG_0037.jpg gcp02");
}

}  // namespace
}  // namespace epiloom::test
