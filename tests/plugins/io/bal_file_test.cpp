#include "io/bal_file.hpp"

#include <bzlib.h>

#include "epiloom/bundle_reprojection.hpp"
#include "support/bundle.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

// The camera turns a quarter about z, so the point is at (-1, 1, -4) and p is (-0.25, 0.25).
const std::string kTinyBal =
    "1 1 1\n0 0 -20 30\n0\n0\n1.5707963267948966\n1\n0\n-7\n100\n0.08\n0.64\n1\n2\n3\n";

BundleProblem parse(const std::string& text) { return io::parse_bal(cpu_device(), text); }

std::string bal_text(const BundleProblem& problem) {
  std::string text;
  io::write_bal(cpu_device(), problem.start, problem.observations,
                [&](std::string_view piece) { text += piece; });
  return text;
}

std::string replaced(std::string text, const std::string& part, const std::string& by) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size()) {
    text.replace(at, part.size(), by);
  }
  return text;
}

bool same_observations(const BundleProblem& a, const BundleProblem& b) {
  return std::ranges::equal(std::as_bytes(std::span(a.observations)),
                            std::as_bytes(std::span(b.observations)));
}

TEST_CASE("a BAL camera becomes RADIAL and predicts the same", "[io][bal]") {
  const BundleProblem problem = parse(kTinyBal);
  CHECK(problem.start.cameras.at(0).model == CameraModel::radial);
  CHECK_FALSE(problem.freedom.cameras.at(0).principal_point);
  // BAL predicts 100 * 1.02 * p = (-25.5, 25.5), and its y points up.
  const Vec2d residual =
      Reprojection(problem.images, problem.start).residual_px(problem.observations.at(0));
  CHECK((residual - Vec2d(-5.5, 4.5)).norm() < 1e-12);  // Rounding.
  CHECK((problem.start.captures[0].rig_from_world * problem.start.points[0]).z() == Approx(4));
}

TEST_CASE("BAL numbers may be spaced and spelt in any usual way", "[io][bal]") {
  const std::string expected = bal_text(parse(kTinyBal));
  for (const std::string& text :
       {replaced(kTinyBal, "\n", "\r\n"), replaced(kTinyBal, "\n", " \t"),
        "\xEF\xBB\xBF\n " + kTinyBal + "\n\n", kTinyBal.substr(0, kTinyBal.size() - 1),
        replaced(kTinyBal, "0 0 -20 30", "0.0 0e0 -2.0E+01 +30.")}) {
    CHECK(bal_text(parse(text)) == expected);
  }
}

TEST_CASE("a faulty BAL file is refused with its line and cause", "[io][bal]") {
  const std::vector<std::array<std::string, 3>> cases{
      {kTinyBal, "", "ends within its header"},
      {"1 1 1", "ply 1 1", R"(line 1: expected a finite number, found "ply")"},
      {"1 1 1", "1 1 0", "count of observations from 1"},
      {"1 1 1", "-1 1 1", "count of cameras from 1"},
      {"1 1 1", "2000000000 2000000000 2000000000", "but 16 follow; is the file cut off?"},
      {"\n3\n", "\n", "take 16 numbers, but 15 follow"},
      {"\n3\n", "\n3\n4\n", "take 16 numbers, but 17 follow"},
      {"0 0 -20", "1 0 -20", R"(line 2: expected a camera from 0 to 0, found "1")"},
      {"0 0 -20", "0 0.5 -20", "line 2: expected a point"},
      {"-20", "1e300", "line 2: expected a pixel"},
      {"-20", "+-20", "line 2: expected a finite number"},
      {"0.08", "0,08", R"(line 10: expected a finite number, found "0,08")"},
      {"0.64", "nan", "line 11: expected a finite number"}};
  for (const auto& each : cases) {
    CHECK_THAT(REFUSAL(parse(replaced(kTinyBal, each[0], each[1]))), Has(each[2]));
  }
}

TEST_CASE("a BAL file of many pieces keeps its order and names its first fault", "[io][bal]") {
  BundleProblem problem = parse(kTinyBal);
  problem.start.points.resize(20'000, Vec3d::Zero());
  for (std::uint32_t i = 1; i < 20'000; ++i) {
    problem.start.points[i] = {i / 7.0, -1.0 / i, 1e-3 * i};
    problem.observations.push_back({0, i, float(i) / 3, -float(i) / 7});
  }
  const std::string text = bal_text(problem);
  REQUIRE(text.size() > 1'000'000);
  const BundleProblem read = parse(text);
  CHECK(same_observations(read, problem));
  CHECK((read.start.points == problem.start.points));
  CHECK_THAT(REFUSAL(parse(
                 replaced(replaced(text, "\n0 19000 ", "\nx 19000 "), "\n0 5000 ", "\ny 5000 "))),
             Has("line 5002"));
}

TEST_CASE("any problem survives a BAL file", "[io][bal][property]") {
  check_property([] {
    BundleProblem problem;
    BundleState& state = problem.start;
    const int cameras = any_int(1, 4);
    const int points = any_int(1, 6);
    for (int i = 0; i < cameras; ++i) {
      state.cameras.push_back(
          {.parameters = {any_real(1, 5000), 0, 0, any_real(-1, 1), any_real(-1e-9, 1e-9)}});
      state.captures.push_back({any_pose(5e6)});
    }
    for (int i = 0; i < points; ++i) state.points.push_back(any_vector(5e6));
    for (int i = any_int(1, 10); i > 0; --i) {
      problem.observations.push_back({std::uint32_t(any_int(0, cameras - 1)),
                                      std::uint32_t(any_int(0, points - 1)),
                                      float(any_real(-4000, 4000)), float(any_real(-4000, 4000))});
    }
    const BundleProblem read = parse(bal_text(problem));
    RC_ASSERT(same_observations(read, problem));
    RC_ASSERT(bool(read.start.points == state.points));
    for (int i = 0; i < cameras; ++i) {
      const Rigid3d& pose = read.start.captures[i].rig_from_world;
      RC_ASSERT(read.start.cameras[i].parameters == state.cameras[i].parameters);
      RC_ASSERT(bool(pose.translation == state.captures[i].rig_from_world.translation));
      RC_ASSERT(pose.rotation.angularDistance(state.captures[i].rig_from_world.rotation) <
                1e-14);  // Rounding.
    }
  });
}

TEST_CASE("a damaged BAL file is refused or gives a sound problem", "[io][bal][property]") {
  check_property(
      [] {
        BundleProblem problem;
        if (!REFUSAL(problem = parse(any_damage(kTinyBal))).empty()) return;
        for (const Observation& seen : problem.observations) {
          RC_ASSERT(seen.image < problem.images.size());
          RC_ASSERT(problem.start.points.at(seen.point).allFinite());
          RC_ASSERT(std::isfinite(seen.x_px + seen.y_px));
        }
      },
      1000);
}

TEST_CASE("a packed BAL file may have several streams, and must be whole", "[io][bal]") {
  const auto pack = [](std::string text) {
    std::string packed(1000, '\0');
    auto size = static_cast<unsigned>(packed.size());
    REQUIRE(BZ2_bzBuffToBuffCompress(packed.data(), &size, text.data(), text.size(), 9, 0, 0) ==
            BZ_OK);
    return packed.substr(0, size);
  };
  const TempFolder folder;
  const auto read = [&](const std::string& content) {
    write_file(folder / "problem.txt.bz2", content);
    return io::read_bal(cpu_device(), folder / "problem.txt.bz2");
  };
  const std::string packed = pack(kTinyBal.substr(0, 20)) + pack(kTinyBal.substr(20));
  CHECK(bal_text(read(packed)) == bal_text(parse(kTinyBal)));
  CHECK_THAT(REFUSAL(read(packed.substr(0, packed.size() - 5))),
             Has("problem.txt.bz2: the bzip2 data is cut off"));
  CHECK_THAT(REFUSAL(read(kTinyBal)), Has("not intact bzip2 data"));
  std::string dense = pack(std::string(3'000'000, 'a'));
  CHECK(io::unpack_bzip2(dense).size() == 3'000'000);
  for (int doubling = 0; doubling < 12; ++doubling) dense += dense;
  CHECK_THAT(REFUSAL(read(dense)), Has("over 1000 times its size"));
}

}  // namespace
}  // namespace epiloom::test
