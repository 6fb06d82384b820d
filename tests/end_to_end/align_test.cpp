#include "io/point_file.hpp"
#include "support/backends.hpp"
#include "support/program.hpp"
#include "support/room_files.hpp"

namespace epiloom::test {
namespace {

const Rigid3d kSmallMotion{Rotation(Eigen::AngleAxisd(0.05, Vec3d(1, 2, 3).normalized())),
                           {0.05, -0.03, 0.04}};
const Arguments kByFirstPoint{"--set", "align.type=first_point"};

/// Two samples of a room that share no point. The target stands at `offset`.
struct CloudPair {
  explicit CloudPair(RoomKind kind = RoomKind::furnished, int points = 15'000,
                     const Vec3d& offset = Vec3d::Zero())
      : room(kind),
        placement{Rotation::Identity(), offset},
        source(room.surface_points(points, {0.001, 1})) {
    write_surface_points(input / "source.ply", source, placement * kSmallMotion.inverse(), true);
    write_surface_points(input / "target.ply", room.surface_points(points, {0.001, 2}), placement);
  }

  Json run(const Arguments& more = {}) const {
    return run_pipeline("align", input, output, more, with_test_plugins());
  }
  std::string refusal(const Arguments& more) const {
    return refused_run("align", input, output, more, with_test_plugins());
  }
  /// The farthest that transform.txt puts a source point from its true place.
  double error() const {
    const Rigid3d round_trip = placement.inverse() * read_transform(output / "transform.txt") *
                               placement * kSmallMotion.inverse();
    double farthest = 0;
    for (const SurfacePoint& point : source)
      farthest = std::max(farthest, (round_trip * point.position - point.position).norm());
    return farthest;
  }

  Room room;
  Rigid3d placement;
  std::vector<SurfacePoint> source;
  TempFolder folder;
  fs::path input = folder / "in";
  fs::path output = folder / "out";
};

BACKEND_TEST_CASE("align finds the motion, at the origin and at map coordinates", "[align]") {
  const CloudPair pair(RoomKind::furnished, 15'000, GENERATE(0.0, 1.0) * Vec3d(5e5, 5e6, 300));
  const Outcome outcome = run_program(run_command(
      "align", pair.input, pair.output, {"--device", std::string(to_string(device.backend()))}));
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.err,
             Has("the target has no normals; estimated them") && !Has("not a good fit"));
  CHECK(pair.error() < 0.005);  // A tenth of the points' spacing; the start is off by over 0.1.

  const Json fit = Json::parse(read_file(pair.output / "transform.json"));
  CHECK(fit["status"] == "converged");
  CHECK(fit["information"][5][5] > 0);
  CHECK(metric(Json::parse(read_file(pair.output / "run.json")), "align", "converged") == 1);

  const io::PointFile aligned = io::decode_points(Stream(), read_file(pair.output / "aligned.ply"));
  REQUIRE(aligned.data.points.width() == 15'000);
  for (const int i : {0, 7'000, 14'999}) {
    const auto& [position, normal] = pair.source[i];
    CHECK((aligned.origin + aligned.data.points.values()[i].cast<double>() -
           pair.placement * position)
              .norm() < 0.005);
    CHECK((aligned.data.normals.values()[i].cast<double>() - normal).norm() < 0.005);
    CHECK((aligned.data.colors.values()[i].rgb().cast<double>() - room_color(position)).norm() < 1);
  }
}

TEST_CASE("align never passes a plane or a corridor off as a good fit", "[align]") {
  const CloudPair pair(GENERATE(RoomKind::plane, RoomKind::corridor));
  for (const int items : {3, 0}) {  // The second run reuses the first.
    const Json record = pair.run();
    CHECK(items_run(record, "align") == items);
    CHECK(metric(record, "align", "converged") == 0);
    CHECK_THAT(record["warnings"].dump(), Has("not a good fit (degenerate)"));
  }
}

BACKEND_TEST_CASE("align uses a plugin's builder, and gets the same pose", "[align]") {
  const CloudPair pair;
  const auto with = [&](const std::string& builder) {
    return Arguments{"--device", std::string(to_string(device.backend())), "--set",
                     "align.builder=" + builder};
  };
  pair.run(with("point_to_plane"));
  const Rigid3d built_in = read_transform(pair.output / "transform.txt");
  CHECK(pair.run(with("plain_builder"))["versions"]["plugins"].contains("plain"));
  const Rigid3d plain = read_transform(pair.output / "transform.txt");
  // Rounding may move the last iteration, whose step is far below the noise of 1e-3.
  CHECK((plain.translation - built_in.translation).norm() < 1e-4);
  CHECK(plain.rotation.angularDistance(built_in.rotation) < 1e-4);
  CHECK_THAT(run_program(run_command("align", pair.input, pair.output, with("broken_builder")),
                         with_test_plugins())
                 .err,
             Has("the builder broke"));
}

TEST_CASE("align starts from the option initial, and again when that file changes", "[align]") {
  const CloudPair pair(RoomKind::furnished, 10);
  const fs::path start = pair.folder / "start.txt";
  Arguments arguments = kByFirstPoint;
  arguments.insert(arguments.end(), {"--set", "align.initial=" + start.string()});
  const auto rotation_error = [&](const Rotation& truth) {
    pair.run(arguments);
    return read_transform(pair.output / "transform.txt").rotation.angularDistance(truth);
  };

  SECTION("good files") {
    write_transform(start, kSmallMotion);
    CHECK(rotation_error(kSmallMotion.rotation) < 1e-12);
    for (const char* typed :
         {"\xEF\xBB\xBF# 30 degrees\r\n0.866\t-0.5\t0\t+1\r\n0.5 0.866 0 2\r\n0 0 1 3\r\n0 0 0 1",
          "[[0.866, -0.5, 0., 1.],\n [0.5, 0.866, 0., 2.],\n [0, 0, 1, 3],\n [0, 0, 0, 1]]\n"}) {
      write_file(start, typed);
      CHECK(rotation_error(Rotation(Eigen::AngleAxisd(radians(30), Vec3d::UnitZ()))) <
            1e-3);  // As typed.
    }
  }
  SECTION("bad files") {
    CHECK_THAT(pair.refusal(arguments), Has("start.txt") && Has("No such file"));
    for (const auto& [text, cause] : std::vector<std::array<const char*, 2>>{
             {"1 0 0\n0 1 0\n0 0 1\n", "it has 9"},
             {"1,0 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "decimal mark"},
             {"1 0 0 nan\n", "expected a number, found \"nan\""},
             {"1 0 0 0\n0 1 0 0\n0 0 1 0\n4 5 6 1\n", "transposed"},
             {"1.1 0 0 0\n0 1.1 0 0\n0 0 1.1 0\n0 0 0 1\n", "not rigid"},
             {"-1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "not rigid"}}) {
      write_file(start, text);
      CHECK_THAT(pair.refusal(arguments), Has("start.txt") && Has(cause));
    }
  }
}

TEST_CASE("align refuses clouds that are short, absent or ambiguous", "[align]") {
  const CloudPair pair(RoomKind::furnished, 10);
  const std::string whole = read_file(pair.input / "target.ply");
  write_file(pair.input / "target.ply", whole.substr(0, whole.rfind('\n', whole.size() - 2)));
  CHECK_THAT(pair.refusal(kByFirstPoint),
             Has("target.ply: it declares 10 points, but ends after 9"));
  write_file(pair.input / "Target.PCD", "FIELDS x y z\nPOINTS 1\nDATA ascii\n1 2 3\n");
  CHECK_THAT(pair.refusal(kByFirstPoint), Has("Target.PCD") && Has("move one away"));
  fs::remove(pair.input / "source.ply");
  CHECK_THAT(pair.refusal(kByFirstPoint), Has("no file source, source.ply or source.pcd"));
}

TEST_CASE("bench align times the registration of two files", "[align][bench]") {
  const CloudPair pair;
  REQUIRE(run_program({"bench", "align", "--input", pair.input, "--output", pair.output, "--only",
                       "cpu", "--repeats", "1", "--warmups", "0"})
              .status == 0);
  CHECK(Json::parse(read_file(pair.output / "bench.json"))["inputs"]
            .front()["alternatives"]["cpu"]["metrics"]["converged"] == 1);
}

}  // namespace
}  // namespace epiloom::test
